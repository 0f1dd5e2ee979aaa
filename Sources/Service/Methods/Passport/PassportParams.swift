import Bytes
import JSON
import JSONRPC
import Passport
import SmartCard

/// The params of `passport.*`.
enum PassportParams {
    static let sampleMRZ = "P<UTOSPECIMEN<<VIRTUAL<<<<<<<<<<<<<<<<<<<<<<\nCP12345677UTO9001011F7912311<<<<<<<<<<<<<<06"

    static let mrz = Param(
        "mrz", ValueType.mrz(isOnlyPassword: false).secret, "Its two or three lines, as typed or scanned.",
        example: .string(sampleMRZ))

    private static let openingMRZ = Param(
        "mrz", ValueType.mrz(isOnlyPassword: true).secret, "Its two or three lines, as typed or scanned.",
        example: .string(sampleMRZ))
    private static let number = Param(
        "documentNumber", typed("a document number", Password.number).secret, "With both dates, in place of the MRZ.")
    private static let birth = Param("dateOfBirth", date, "YYMMDD or YYYY-MM-DD.")
    private static let expiry = Param("dateOfExpiry", date, "YYMMDD or YYYY-MM-DD.")
    private static let can = Param("can", ValueType.can.secret, "The card access number, in place of the MRZ.")

    /// The three ways to open a chip, of which a request uses one.
    static var access: [ParamInfo] {
        infos(
            openingMRZ.optional, number.optional.namedOnly, birth.optional.namedOnly, expiry.optional.namedOnly,
            can.optional.namedOnly)
    }

    static func password(in arguments: Arguments) throws(RPCError) -> Password {
        let ways = [["mrz"], ["documentNumber", "dateOfBirth", "dateOfExpiry"], ["can"]]
        let given = ways.compactMap { $0.first { arguments.values[$0] != nil } }
        guard given.count == 1 else {
            throw .invalidParam(
                given.last ?? "mrz", "Give exactly one of: mrz; documentNumber with dateOfBirth and dateOfExpiry; can.")
        }
        switch given[0] {
        case "mrz": return try openingMRZ.value(in: arguments).password
        case "can": return try can.value(in: arguments)
        default:
            return .document(
                number: try number.value(in: arguments), birth: try birth.value(in: arguments),
                expiry: try expiry.value(in: arguments))
        }
    }

    static let dataGroups = Param(
        "dataGroups", ValueType.dataGroup.list(count: 0...16).map(Set.init),
        "The groups to read besides DG1, DG14 and DG15. By default DG2, DG7, DG11 and DG12."
    ).optional.namedOnly

    static let trustAlone = Param(
        "trust", ValueType.text(bytes: 1...Limits.messageBytes).list(count: 0...4096),
        "PEM texts, or paths of files or folders, with certificates, master lists and CRLs."
    ).optional
    static let trust = trustAlone.namedOnly

    static let challenge = Param(
        "challenge", .hex(bytes: 8), "What a server has chosen at random for the chip to sign."
    ).optional.namedOnly

    static let signature = Param(
        "signature", .hex(bytes: 0...4096), "The chip's signature of the challenge, as passport.read gives it."
    ).optional.namedOnly

    static let includesFiles = Param("includeFiles", .boolean, "Add the files' bytes to the result.")
        .defaulting(to: false).namedOnly

    static let apdus = Param(
        "apdus", ValueType.plainAPDU.list(count: 1...256).secret, "Plain commands, to be sent in order.",
        example: ["00B0810004"])

    private static var date: ValueType<[UInt8]> { typed("a date as YYMMDD or YYYY-MM-DD", Password.date).secret }

    fileprivate static func typed<Value>(
        _ expectation: String, _ parse: @escaping @Sendable (String) throws(MRZ.Invalid) -> Value
    ) -> ValueType<Value> {
        ValueType(expectation, schema: ["type": "string"]) { json throws(InvalidValue) in
            let text = try ValueType.text(bytes: 0...1024).decode(json)
            do throws(MRZ.Invalid) { return try parse(text) } catch { throw InvalidValue(error.problem) }
        }
    }
}

extension ValueType<MRZ> {
    fileprivate static func mrz(isOnlyPassword: Bool) -> Self {
        let text = PassportParams.typed("a machine-readable zone") { text throws(MRZ.Invalid) in
            try MRZ(typed: text, isOnlyPassword: isOnlyPassword)
        }
        return Self(text.expectation, schema: ["type": ["string", "array"], "items": ["type": "string"]]) {
            json throws(InvalidValue) in
            let lines = json.array?.compactMap(\.string)
            return try text.decode(lines.map { .string($0.joined()) } ?? json)
        }
    }
}

extension ValueType<Password> {
    fileprivate static var can: Self {
        Self("a string of digits", schema: ["type": "string", "pattern": "^[0-9 ]+$"]) { json throws(InvalidValue) in
            let digits = try ValueType<String>.text(bytes: 1...32).decode(json).utf8.filter { $0 != UInt8(ascii: " ") }
            guard !digits.isEmpty, digits.allSatisfy(\.isASCIIDigit) else { throw InvalidValue("it has a non-digit") }
            return .can(digits)
        }
    }
}

extension ValueType<Int> {
    fileprivate static var dataGroup: Self {
        let number = integer(LDSFile.dataGroups)
        return Self(
            #"a number from 1 to 16, or a name such as "DG2""#,
            schema: number.schema.merging(["pattern": "^([Dd][Gg])?[0-9]+$"])
        ) {
            json throws(InvalidValue) in
            let name = json.string?.uppercased()
            return try number.decode(name.map { .string(String($0.dropFirst($0.hasPrefix("DG") ? 2 : 0))) } ?? json)
        }
    }
}

extension ValueType<APDU> {
    /// The limit leaves room for secure messaging's wrapping.
    fileprivate static var plainAPDU: Self {
        ValueType<[UInt8]>.hex(bytes: 4...65_000).map { bytes throws(InvalidValue) in
            guard let apdu = try? APDU(parsing: bytes) else { throw InvalidValue("its Lc does not fit its length") }
            return apdu
        }
    }
}

extension ValueType<LDSFiles> {
    static var files: Self {
        let content = ValueType<[UInt8]>.hex(bytes: 0...LDSFile.sizeLimit)
        let schema: JSONObject = [
            "type": "object", "propertyNames": ["enum": JSON(LDSFile.allCases.map(\.name))],
            "additionalProperties": .object(content.schema),
        ]
        return Self(
            "an object of files in hex, named SOD, COM, DG1 to DG16, CardAccess or CardSecurity", schema: schema
        ) {
            json throws(InvalidValue) in
            guard let members = json.object?.members else { throw InvalidValue(wrongType: json) }
            var files: LDSFiles = [:]
            for (name, value) in members where value != .null {
                guard let file = LDSFile.allCases.first(where: { $0.name == name }) else {
                    throw InvalidValue("it has \(name.quoted)")
                }
                do throws(InvalidValue) { files[file] = try content.decode(value) } catch {
                    throw InvalidValue("for \(name) \(error.problem)")
                }
            }
            return files
        }.secret
    }
}
