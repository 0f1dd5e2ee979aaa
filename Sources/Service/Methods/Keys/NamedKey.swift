import Encryption
import JSONRPC
import LibCrypto
import OpenSSH

/// A key as a host is told of it.
struct NamedKey {
    static let samplePEM = "-----BEGIN PUBLIC KEY-----\n...\n-----END PUBLIC KEY-----\n"
    static let sampleRecipient = "age1tag1qd5rl390j89zv4x6f9qmlcmddlw3afvyqrdh5c7n0axejxs8vjdyx7ht6nn"
    let name: String
    let facts: KeyFacts
}

extension Shape<NamedKey> {
    static var namedKey: Self {
        namedKey(example: "ton:0", algorithm: "Ed25519", serialNumber: "504394802433901126813236")
    }

    static func namedKey(example name: String, algorithm: String, serialNumber: String) -> Self {
        .object(
            Field("key", .text(example: name), "Its name.", \.name),
            Field("algorithm", .text(example: algorithm), "Ed25519, X25519, P-256, P-384, or RSA- and its bits.") {
                $0.facts.publicKey.algorithm.description
            },
            Field("publicKey", .text(example: NamedKey.samplePEM), "In PEM.", \.facts.publicKey.pem.text),
            .optional("openssh", .text(example: KeyParams.sampleLine), "A line for authorized_keys, if it can sign.") {
                $0.facts.maySign ? SSHKey($0.facts.publicKey)?.line(comment: $0.name) : nil
            },
            .optional(
                "age", .text(example: NamedKey.sampleRecipient), "Its age recipient, if it decrypts.",
                inExample: algorithm == "P-256"
            ) { $0.facts.mayDecrypt ? AgeRecipient($0.facts.publicKey)?.description : nil },
            .optional(
                "serialNumber", .text(example: serialNumber), "Its card's, if that tells one.",
                \.facts.serialNumber),
            Field("needsPin", .boolean(example: true), nil, \.facts.needsPIN),
            .optional("needsTouch", .boolean(example: true), "If its card tells.", inExample: false, \.facts.needsTouch)
        ).titled("KeyEntry")
    }
}
