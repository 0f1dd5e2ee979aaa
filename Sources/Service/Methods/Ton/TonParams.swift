import Bytes
import JSON
import JSONRPC
import Simulator
import TonCard

/// The params of `ton.*`, each with the card API's codes for a bad value, in the order that API tests them.
enum TonParams {
    private static let sample = ActivationData.sample

    static func password(_ name: String = "authenticationPassword") -> Param<[UInt8]> {
        Param(
            name, .hex(bytes: 128).secret.coded([.size: "30000", .form: "30003"]), "The card's activation password.",
            example: .string(sample.password.hex))
    }

    static let commonSecret = Param(
        "commonSecret", .hex(bytes: 32).secret.coded([.size: "30001", .form: "30004"]), "The card's common secret.",
        example: .string(sample.commonSecret.hex))

    static let initialVector = Param(
        "initialVector", .hex(bytes: 16).secret.coded([.size: "30002", .form: "30005"]), "The card's activation IV.",
        example: .string(sample.initialVector.hex))

    static func pin(
        _ name: String = "pin", _ summary: String = "The card's PIN, of four digits.", example: JSON = "5555"
    ) -> Param<PIN> {
        Param(name, .pin.secret.coded([.size: "30006", .form: "30007"]), summary, example: example)
    }

    static func newPIN(example: JSON) -> Param<PIN> {
        pin("newPin", "The PIN that the card will have.", example: example).newSecret
    }

    static let serialNumberType = ValueType.serialNumber
    static let serialNumber = Param(
        "serialNumber", .serialNumber, "The card's serial number.", example: .string(sample.serialNumber))

    /// For the methods that have no `serialNumber` in the card API.
    static func expectedSerialNumber(inExample: Bool) -> Param<SerialNumber?> {
        Param(
            "serialNumber", .serialNumber, "Fail on any card but this one.",
            example: inExample ? .string(sample.serialNumber) : nil
        ).optional.namedOnly
    }

    static let force = Param.force(TonCard.guards)

    static let hdIndex = Param(
        "hdIndex", .integer(Sizes.hdIndex).coded([.size: "30013", .form: "30014"]),
        "The key's index in m/44'/396'/0'/0'/index'.", example: 65)

    static let data = message(Sizes.message, tooLong: "30009")
    static let dataWithIndex = message(Sizes.messageWithIndex, tooLong: "30010")

    static let deviceLabel = Param(
        "deviceLabel", .hex(bytes: 32).coded([.size: "30015", .form: "30016"]), "The new label.",
        example: .string(TonExamples.label))

    static let recoveryData = Param(
        "recoveryData", .hex(bytes: Sizes.recoveryData).secret.coded([.size: "30012", .form: "30011"]),
        "The bytes to store. Anyone who holds the card can read them.", example: "DECADE")

    static func newKey(example: JSON) -> Param<[UInt8]> {
        Param(
            "newKey", .hex(bytes: Sizes.key).secret.coded([.size: "30020", .form: "30019"]), "The bytes to store.",
            example: example)
    }

    static func keyID(_ name: String = "keyHmac", _ summary: String = "The key's id.") -> Param<[UInt8]> {
        Param(
            name, .hex(bytes: 32).coded([.size: "30017", .form: "30018"]), summary, example: .string(TonExamples.keyID))
    }

    /// A raw address may come with its workchain, as wallets show it. A record has no room for any but the basic one.
    static let multisigAddress = ValueType<[UInt8]>(
        "32 bytes in hex, alone or after \"0:\"", schema: ValueType.hex(bytes: 32).schema
    ) { json throws(InvalidValue) in
        guard let text = json.string?.drop(while: { $0 == " " }) else { throw InvalidValue(wrongType: json) }
        guard !text.hasPrefix("-1:") else { throw InvalidValue("it is on the masterchain, which a record cannot say") }
        // Hex may have colons between its bytes, so the count of digits decides.
        let hasWorkchain = text.hasPrefix("0:") && Hex.digits(of: String(text)).count == 65
        return try ValueType.hex(bytes: 32).decode(hasWorkchain ? .string(String(text.dropFirst(2))) : json)
    }

    static let keySize = Param(
        "keySize", .integer(Sizes.key).coded([.size: "30021", .form: "30021"]), "The key's length in bytes.",
        example: 32)

    static let keyIndex = Param(
        "index", .integer(Sizes.keyIndex).coded([.empty: "30024", .form: "30024", .size: "30023"]),
        "The key's place in the keychain, from 0.", example: 0)

    private static func message(_ sizes: ClosedRange<Int>, tooLong: String) -> Param<[UInt8]> {
        Param(
            "data", .hex(bytes: sizes).coded([.empty: "30008", .form: "30008", .size: tooLong]),
            "The bytes to sign, exactly as given.", example: "A456")
    }
}

extension ValueType {
    fileprivate func coded(_ codes: KeyValuePairs<InvalidValue.Fault, String>) -> Self {
        let codes = codes.map { (fault: $0, code: $1) }
        return Self(expectation, schema: schema) { [decode] json throws(InvalidValue) in
            do throws(InvalidValue) {
                return try decode(json)
            } catch var invalid {
                invalid.data["code"] = codes.first { invalid.faults.contains($0.fault) }.map { .string($0.code) }
                throw invalid
            }
        }
    }

    /// A string, never a number, which would lose its leading zeros.
    fileprivate static func digits(
        _ count: Int, pattern: JSON, ignoring separators: String = "", _ make: @escaping @Sendable (String) -> Value?
    ) -> Self {
        Self("a string of \(count) digits", schema: ["type": "string", "pattern": pattern]) {
            json throws(InvalidValue) in
            guard let text = json.string else { throw InvalidValue(wrongType: json) }
            let digits = text.utf8.filter { !separators.utf8.contains($0) }
            if let value = make(String(decoding: digits, as: UTF8.self)) { return value }
            guard digits.allSatisfy(\.isASCIIDigit) else {
                throw InvalidValue("it has a non-digit", text.unicodeScalars.count == count ? [.form] : [.form, .size])
            }
            throw InvalidValue("it has \(digits.count)", digits.isEmpty ? [.empty, .size] : [.size])
        }
    }
}

extension ValueType<PIN> {
    fileprivate static var pin: Self { .digits(4, pattern: "^[0-9]{4}$") { PIN($0) } }
}

extension ValueType<SerialNumber> {
    fileprivate static var serialNumber: Self {
        Self.digits(SerialNumber.length, pattern: "^[ -]*([0-9][ -]*){24}$", ignoring: " -") { SerialNumber($0) }
            .coded([.empty: "30026", .form: "30026", .size: "30025"])
    }
}
