import Bytes
import Crypto
import JSON
import JSONRPC
import Passport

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
            }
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
        return .object(
            Field(
                "authentic", .boolean(example: true), "The data is valid, and the chip has not failed.", \.isAuthentic),
            Field("passive", .anyCase, "Whether a trusted state signed this data.", \.passive),
            Field("chip", .anyCase, "Whether this is the chip that it was signed for.", \.chip),
            Field("reasons", reasons, nil, \.reasons)
        ).titled("Verification")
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

    static func files(_ get: @escaping @Sendable (Owner) -> DocumentFiles?) -> Field {
        .optional("files", .files, "With includeFiles.", inExample: false, get)
    }
}

extension Shape<DocumentFiles> {
    static var files: Self {
        Self(
            schema: ["type": "object", "additionalProperties": .object(Shape<[UInt8]>.hex(example: "").schema)],
            example: [:]
        ) {
            .object(JSONObject($0.sorted { $0.key < $1.key }.map { ($0.name, .string($1.hex)) }))
        }
    }
}
