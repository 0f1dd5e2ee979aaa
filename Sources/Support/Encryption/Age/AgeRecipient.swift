import Bytes
import LibCrypto

/// A public key that age encrypts to: X25519, or P-256 with a tag, which age 1.3 added for keys in hardware.
package struct AgeRecipient: Hashable, Sendable, CustomStringConvertible {
    /// A stanza that may be for this key.
    package struct Candidate {
        /// What the private key must agree with.
        let share: RawPublicKey
        /// Gives the file key from that agreement. Nil if the stanza is another key's.
        let unwrap: (_ secret: [UInt8]) throws -> [UInt8]?
    }

    private static let tagLabel = Array("age-encryption.org/p256tag".utf8)

    package let key: RawPublicKey

    /// Nil for a kind of key that age does not have.
    package init?(_ key: RawPublicKey) {
        guard key.algorithm == .p256 || key.algorithm == .x25519 else { return nil }
        self.key = key
    }

    /// From the bytes in a recipient's text: an X25519 key, or a compressed point.
    package init?(bytes: [UInt8]) {
        guard
            let key = try? bytes.count == 32
                ? RawPublicKey(.x25519, point: bytes) : RawPublicKey(p256Compressed: bytes),
            Self.canAgree(with: key)
        else { return nil }
        self.key = key
    }

    package var bytes: [UInt8] { key.algorithm == .p256 ? key.compressedPoint : key.value }
    package var prefix: String { key.algorithm == .p256 ? "age1tag" : "age" }
    package var description: String { Bech32(prefix: prefix, bytes: bytes).text }

    package func wrap(_ fileKey: [UInt8]) throws -> Stanza {
        let ephemeral = try PrivateKey.generate(key.algorithm)
        let share = try RawPublicKey(spki: ephemeral.publicKey.spki).value
        let secret = try ephemeral.agree(with: key.loaded())
        guard key.algorithm == .p256 else {
            let body = try KeyWrap.wrap(fileKey, under: x25519WrappingKey(secret, share))
            return Stanza("X25519", [Stanza.word(for: share)], body: body)
        }
        let body = try context(secret, share).seal(fileKey)
        return Stanza("p256tag", [try tag(for: share), share].map(Stanza.word), body: body)
    }

    /// It needs no private key. An X25519 stanza does not tell whom it is for, so each is a candidate for any such key.
    package func candidates(among stanzas: [Stanza]) throws -> [Candidate] {
        try stanzas.compactMap { stanza in
            switch (key.algorithm, stanza.type) {
            case (.x25519, "X25519"):
                let share = try stanza.bytes(at: 0, of: 1, size: 32)
                return try candidate(share) { try KeyWrap.unwrap(stanza.body, under: x25519WrappingKey($0, share)) }
            case (.p256, "p256tag"):
                let share = try stanza.bytes(at: 1, of: 2, size: 65)
                guard try stanza.bytes(at: 0, of: 2, size: 4) == tag(for: share) else { return nil }
                return try candidate(share) { try context($0, share).open(stanza.body) }
            default:
                return nil
            }
        }
    }

    /// No card is given a point that is off its curve, or of low order.
    private func candidate(_ share: [UInt8], unwrap: @escaping ([UInt8]) throws -> [UInt8]?) throws -> Candidate {
        guard let share = try? RawPublicKey(key.algorithm, point: share), Self.canAgree(with: share) else {
            throw DecryptionError.damagedHeader
        }
        return Candidate(share: share, unwrap: unwrap)
    }

    /// libcrypto refuses an X25519 point that makes every secret zero.
    private static func canAgree(with key: RawPublicKey) -> Bool {
        key.algorithm != .x25519 || (try? PrivateKey.generate(.x25519).agree(with: key.loaded())) != nil
    }

    private func x25519WrappingKey(_ secret: [UInt8], _ share: [UInt8]) throws -> [UInt8] {
        try KeyDerivation.hkdf(secret, salt: share + key.value, info: "\(AgeFile.version)/X25519")
    }

    private func context(_ secret: [UInt8], _ share: [UInt8]) throws -> HPKE {
        try HPKE(agreed: secret, encapsulatedKey: share, recipient: key.value, info: Self.tagLabel)
    }

    private func tag(for share: [UInt8]) throws -> [UInt8] {
        let keyID = Array(try Hash.sha256.digest(bytes).prefix(4))
        return Array(try KeyDerivation.hkdfExtract(share + keyID, salt: Self.tagLabel).prefix(4))
    }
}
