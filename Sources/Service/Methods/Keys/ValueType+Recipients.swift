import Bytes
import Encryption
import JSON
import JSONRPC
import LibCrypto
import OpenSSH

extension ValueType<[AgeRecipient]> {
    /// One public key, or a recipients file as age has it: one a line, among comments and empty lines.
    static var recipients: Self {
        Self("an age recipient or a P-256 public key", schema: ["type": "string"]) { json throws(InvalidValue) in
            let text = try ValueType<String>.text(bytes: 1...GivenKey.maxBytes).decode(json)
            let lines = text.unmarked.split(whereSeparator: \.isNewline).map { Array($0.utf8).trimmed }
                .filter { !$0.isEmpty && $0.first != UInt8(ascii: "#") }.map { String(decoding: $0, as: UTF8.self) }
            guard lines.contains(where: { $0.lowercased().hasPrefix("age1") || $0.hasPrefix("AGE-") }) else {
                return [try recipient(givenAsKey: text)]
            }
            var recipients: [AgeRecipient] = []
            for line in lines { recipients.append(try recipient(onLine: line)) }
            return recipients
        }
    }

    private static func recipient(onLine line: String) throws(InvalidValue) -> AgeRecipient {
        guard !line.hasPrefix("AGE-") else {
            throw InvalidValue("it is an identity, which decrypts; give the recipient, which begins with age1")
        }
        guard line.lowercased().hasPrefix("age1") else { return try recipient(givenAsKey: line) }
        guard let decoded = try? Bech32(parsing: line) else {
            throw InvalidValue("it has a typo, is cut short, or has more than a recipient on its line")
        }
        guard ["age", "age1tag"].contains(decoded.prefix) else {
            throw InvalidValue("its kind, \(decoded.prefix.abridged), is post-quantum or a plugin's; use the age tool")
        }
        guard let recipient = AgeRecipient(bytes: decoded.bytes), recipient.prefix == decoded.prefix else {
            throw InvalidValue("it holds no usable key")
        }
        return recipient
    }

    private static func recipient(givenAsKey text: String) throws(InvalidValue) -> AgeRecipient {
        guard !["vault:", "piv:", "openpgp:"].contains(where: text.hasPrefix) else {
            throw InvalidValue("it is a key's name; key.getPublicKey gives that key's recipient, as age")
        }
        let key = try ValueType<P256PublicKey>.p256Recipient.decode(.string(text))
        guard let recipient = try? AgeRecipient(RawPublicKey(.p256, point: key.point)) else {
            throw InvalidValue("it holds no usable key")
        }
        return recipient
    }
}
