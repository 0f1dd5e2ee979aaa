import Bytes
import JSON
import JSONRPC
import LibCrypto
import Passport
import Trust

extension Shape<MRZ> {
    static var document: Self {
        .object(
            Field("type", .text(example: "P"), nil, \.type), Field("issuer", .text(example: "UTO"), nil, \.issuer),
            Field("documentNumber", .text(example: "CP1234567"), nil, \.documentNumber),
            Field("surname", .text(example: "SPECIMEN"), nil, \.surname),
            Field("givenNames", .text(example: "VIRTUAL"), nil, \.givenNames),
            Field("nationality", .text(example: "UTO"), nil, \.nationality),
            Field("dateOfBirth", .text(example: "900101"), "YYMMDD: the MRZ has no century.", \.dateOfBirth),
            Field("sex", .oneOf(["F", "M", "X"]), nil, \.sex),
            Field("dateOfExpiry", .text(example: "791231"), "YYMMDD.", \.dateOfExpiry),
            Field("optionalData", .text(example: ""), nil, \.optionalData),
            Field("mrz", .text(example: PassportParams.sampleMRZ), "The lines, joined by line feeds.") {
                $0.lines.joined(separator: "\n")
            },
            .optional("birthDate", .text(example: "1990-01-01"), "Absent if a part of it is unknown.", \.birthDate),
            .optional("expiryDate", .text(example: "2079-12-31"), "Absent if it never expires.", \.expiryDate)
        ).titled("Document")
    }
}

extension Shape<Picture> {
    fileprivate static var picture: Self {
        .object(
            Field("mimeType", .oneOf(["image/jpeg", "image/jp2", "image/j2c"]), nil, \.mimeType),
            Field("width", .integer(example: 240), nil, \.width),
            Field("height", .integer(example: 320), nil, \.height),
            Field("sha256", .hex(bytes: 32, example: String(repeating: "0", count: 64))) {
                (try? Hash.sha256.digest($0.bytes)) ?? []
            },
            Field("dataBase64", Shape<JSON>.json(["type": "string", "contentEncoding": "base64"], example: "/9j/2wBD"))
            {
                .string(Base64.encode($0.bytes))
            }
        ).titled("Picture")
    }
}

extension Shape<Details> {
    fileprivate static var details: Self {
        let text = Shape<String>.text(example: "SPECIMEN<<VIRTUAL")
        let texts = Details.textNames.map { tag, name in
            Field<Details>.optional(name, text, nil, inExample: name == "fullName") { $0.texts[tag] }
        }
        let lists = Details.listNames.map { tag, name in
            Field<Details>.optional(name, text.list, nil, inExample: false) { $0.lists[tag] }
        }
        let pictures = Details.pictureNames.map { tag, name in
            Field<Details>.optional(name, .picture, nil, inExample: false) { $0.pictures[tag] }
        }
        return .object(texts + lists + pictures).titled("Details")
    }
}

extension Shape<Verification> {
    fileprivate static var verification: Self {
        let reasons = Shape<Verification.Reason>.object(
            Field("code", .anyCase, nil, \.code), Field("message", .text(example: ""), nil, \.message)
        )
        .titled("Reason").list.withExample([])
        let party = Shape<Verification.Party>.object(
            Field("subject", .text(example: "CN=cardpipe virtual CSCA,C=UT"), nil, \.subject),
            Field("serialNumber", .hex(example: "01"), nil, \.serialNumber),
            Field("sha256", .hex(bytes: 32, example: String(repeating: "0", count: 64)), nil, \.sha256)
        ).titled("CertificateSummary")
        return .object(
            Field(
                "authentic", .boolean(example: true),
                "The data is valid, and the chip has neither failed nor dodged its proof.", \.isAuthentic),
            Field("passive", .anyCase, "Whether a trusted state signed this data.", \.passive),
            Field("chip", .anyCase, "Whether this is the chip that it was signed for.", \.chip),
            Field("reasons", reasons, nil, \.reasons),
            Field(
                "revocationChecked", .boolean(example: false), "Whether a CRL in trust covers the signer.",
                \.isRevocationChecked),
            .optional("signer", party, "The SOD's.", inExample: false, \.signer),
            .optional("csca", party, "The one in trust that issued the signer's certificate.", inExample: false, \.csca)
        ).titled("Verification")
    }
}

extension Shape<CSCAStore.Summary> {
    static var trustSummary: Self {
        let skipped = Shape<TrustStore.Skipped>.object(
            Field("path", .text(example: ""), nil, \.path), Field("why", .text(example: ""), nil, \.why)
        ).titled("SkippedTrust")
        let countries = Shape<String>.text(example: "UT").list
        return .object(
            Field("certificates", .integer(example: 1), "How many different ones there are.", \.certificates),
            Field("revocationLists", .integer(example: 0), nil, \.revocationLists),
            Field("countries", countries, "Those that have a CSCA.", \.countries),
            Field("overdue", countries.withExample([]), "The countries whose CRL is past its next update.", \.overdue),
            Field("skipped", skipped.list.withExample([]), "What counts for nothing.", \.skipped))
    }
}

extension Shape<Access> {
    static var access: Self {
        .object(
            Field("protocol", .oneOf(["PACE", "BAC"])) { $0.suite == nil ? "BAC" : "PACE" },
            Field("cipher", Shape<Cipher>.anyCase.withExample("AES-128"), nil, \.cipher),
            .optional("mapping", .anyCase, "PACE only.", \.suite?.mapping),
            .optional("group", .anyCase, "PACE only.", \.suite?.group)
        ).titled("Access")
    }
}

extension Field {
    /// The members that a document adds to a result, whether it came from a chip or from files.
    static func ofDocument(_ get: @escaping @Sendable (Owner) -> Document) -> [Field] {
        [
            Field("document", .document) { get($0).mrz },
            .optional("portrait", .picture, "From DG2.") { get($0).portrait },
            .optional("details", .details, "From DG7, DG11 and DG12, as they are stored.") {
                get($0).details.isEmpty ? nil : get($0).details
            },
            Field("verification", .verification) { get($0).verification },
        ]
    }

    static func files(_ get: @escaping @Sendable (Owner) -> LDSFiles?) -> Field {
        .optional("files", .files, "With includeFiles, or a challenge to read.", inExample: false, get)
    }
}

extension Shape<LDSFiles> {
    static var files: Self {
        Self(
            schema: ["type": "object", "additionalProperties": .object(Shape<[UInt8]>.hex(example: "").schema)],
            example: [:]
        ) {
            .object(JSONObject($0.sorted { $0.key < $1.key }.map { ($0.name, .string($1.hex)) }))
        }
    }
}
