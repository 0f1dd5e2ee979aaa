import LibCrypto

/// The key under which commands are authenticated and keychain ids are made.
package struct MACKey: Equatable, Sendable, CustomStringConvertible {
    /// What a card is left with when the power fails inside its activation.
    static let zero = MACKey(bytes: [UInt8](repeating: 0, count: 32))

    package let bytes: [UInt8]

    package init(bytes: [UInt8]) { self.bytes = bytes }

    package init(password: [UInt8], commonSecret: [UInt8]) throws {
        bytes = try Hash.sha256.hmac(commonSecret, key: Hash.sha256.digest(password))
    }

    /// Tells this key from others, and nothing of the key itself.
    package var id: [UInt8] { get throws { try Hash.sha256.digest("cardpipe MAC key id".utf8 + bytes) } }

    package var description: String { "MACKey(redacted)" }

    package static func == (left: MACKey, right: MACKey) -> Bool { constantTimeEqual(left.bytes, right.bytes) }

    func mac(_ message: [UInt8]) throws -> [UInt8] { try Hash.sha256.hmac(message, key: bytes) }
}

/// The password and the IV that activate a card.
package struct ActivationPassword: Sendable, CustomStringConvertible {
    let bytes: [UInt8]
    let initialVector: [UInt8]

    package init(_ bytes: [UInt8], initialVector: [UInt8]) {
        self.bytes = bytes
        self.initialVector = initialVector
    }

    package var description: String { "ActivationPassword(redacted)" }

    /// The hash that a new card shows of a secret which the factory encrypted under this password.
    func hashOfEncrypted(_ secret: [UInt8]) throws -> [UInt8] {
        let key = Array(try Hash.sha256.digest(bytes).prefix(16))
        return try Hash.sha256.digest(BlockCipher.aes(key: key).encrypt(secret, iv: initialVector))
    }
}
