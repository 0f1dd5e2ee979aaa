import Bytes
import JSON
import JSONRPC
import LibCrypto
import PIV
import SmartCard

/// The params of `piv.*`.
enum PIVParams {
    static let samplePEM = "-----BEGIN CERTIFICATE-----\nMIIB...\n-----END CERTIFICATE-----\n"

    static func slot(example: JSON = "9a") -> Param<Slot> {
        let type = ValueType<Slot>("9a, 9c, 9d, 9e, or 82 to 95", schema: ["type": "string"]) {
            json throws(InvalidValue) in
            guard let name = json.string else { throw InvalidValue(wrongType: json) }
            guard let slot = Slot(name) else { throw InvalidValue("it is none of them") }
            return slot
        }
        return Param(
            "slot", type, "9a to log in, 9c to sign, 9d to decrypt, 9e without a PIN, or 82 to 95.", example: example)
    }

    static let algorithm = Param(
        "algorithm",
        .choice(
            [RawPublicKey.Algorithm.p256, .p384, .ed25519, .rsa(bits: 2048), .rsa(bits: 3072), .rsa(bits: 4096)].map {
                ("\($0)", $0)
            }),
        "A YubiKey makes Ed25519, RSA-3072 and RSA-4096 from firmware 5.7 on."
    ).defaulting(to: "P-256").namedOnly

    static let pinPolicy = Param(
        "pinPolicy", .choice([PINPolicy.never, .once, .always].map { ($0.rawValue, $0) }),
        "How often the key needs the PIN. By default that follows from the slot."
    ).optional.namedOnly

    static let touchPolicy = Param<TouchPolicy>(
        "touchPolicy", .anyCase, "Whether the key needs a touch. A cached one counts for 15 s.", example: "always"
    ).optional.namedOnly

    static let managementKey = Param(
        "managementKey", ValueType.hex(bytes: 16...32).secret,
        "By default the factory's, or the one that the card keeps behind its PIN."
    ).optional.namedOnly

    static let pin = Param(
        "pin", ValueType.text(bytes: 1...127).secret, "Only for a management key that is behind the PIN."
    )
    .optional.namedOnly

    static func secret(_ name: String, _ summary: String, example: JSON? = nil) -> Param<String> {
        Param(name, ValueType.text(bytes: 6...8).secret, summary, example: example)
    }

    static let newPIN = newSecret("newPin", "The PIN that the key will have.", example: "271828")
    static let newPUK = newSecret("newPuk", "What will unblock the PIN. Write it down.", example: "31415926")

    /// Other programs and PIN pads could not enter anything but visible ASCII.
    private static func newSecret(_ name: String, _ summary: String, example: JSON) -> Param<String> {
        let type = ValueType<String>.text(bytes: 6...8).secret.map { text throws(InvalidValue) in
            guard text.utf8.allSatisfy(\.isVisibleASCII) else {
                throw InvalidValue("it has a space, a line end, or a character that is not ASCII")
            }
            return text
        }
        return Param(name, type, summary, example: example).newSecret
    }

    static let certificate = Param(
        "certificate",
        ValueType.certificates.map { certificates throws(InvalidValue) in
            guard certificates.count == 1, let der = certificates.first else {
                throw InvalidValue("it holds \(certificates.count) certificates")
            }
            guard (try? Certificate(der: der)) != nil else { throw InvalidValue("its certificate is damaged") }
            guard der.count <= PIVCard.maxCertificateBytes else {
                throw InvalidValue(
                    "its certificate has \(der.count) bytes, and a card takes \(PIVCard.maxCertificateBytes)", [.size])
            }
            return der
        }, "One certificate, in PEM.", example: .string(samplePEM))

    static let chain = Param(
        "certificates",
        ValueType.certificates.list(count: 1...16).map { texts throws(InvalidValue) in
            guard texts.joined().count <= 16 else { throw InvalidValue("they hold more than 16 certificates", [.size]) }
            return Array(texts.joined())
        }, "As piv.attest gives them. Intermediates may follow.", example: [.string(samplePEM), .string(samplePEM)])

    static let trust = Param(
        "trust", ValueType.text(bytes: 1...Limits.messageBytes).list(count: 1...4096),
        "The maker's roots and intermediates: PEM texts, or paths of files or folders.", example: [.string(samplePEM)])
}

extension ValueType<[[UInt8]]> {
    /// Those of one PEM text, in DER.
    fileprivate static var certificates: Self {
        ValueType<String>.text(bytes: 1...65_536).map { text throws(InvalidValue) in
            guard let blocks = try? PEM.blocks(in: Array(text.utf8)) else {
                throw InvalidValue("its PEM is cut short or damaged")
            }
            guard !blocks.isEmpty else { throw InvalidValue("it has no line -----BEGIN CERTIFICATE-----") }
            guard blocks.allSatisfy({ $0.label == "CERTIFICATE" }) else {
                throw InvalidValue("it holds a key, or something else that is no certificate")
            }
            return blocks.map(\.bytes)
        }
    }
}
