import Crypto
import JSONRPC
import OpenSSH

/// A key as a host is told of it.
struct NamedKey {
    let name: String
    let facts: KeyFacts
}

extension Shape<NamedKey> {
    static var namedKey: Self {
        let pem = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA...\n-----END PUBLIC KEY-----\n"
        return .object(
            Field("key", .text(example: "ton:0"), "Its name.", \.name),
            Field("algorithm", .text(example: "Ed25519"), "Ed25519, X25519, P-256, P-384, or RSA- and its bits.") {
                $0.facts.publicKey.algorithm.description
            },
            Field("publicKey", .text(example: pem), "In PEM.", \.facts.publicKey.pem.text),
            .optional("openssh", .text(example: KeyParams.sampleLine), "A line for authorized_keys, if it can sign.") {
                SSHKey($0.facts.publicKey)?.line(comment: $0.name)
            },
            .optional(
                "serialNumber", .text(example: "504394802433901126813236"), "Its card's, if that tells one.",
                \.facts.serialNumber),
            Field("needsPin", .boolean(example: true), nil, \.facts.needsPIN),
            .optional("needsTouch", .boolean(example: true), "If its card tells.", inExample: false, \.facts.needsTouch)
        ).titled("KeyEntry")
    }
}
