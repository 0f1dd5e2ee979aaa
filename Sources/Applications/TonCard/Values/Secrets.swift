import LibCrypto

/// The key under which commands are authenticated and keychain ids are made.
public struct MACKey: Equatable, Sendable, CustomStringConvertible {
    /// What a card is left with when the power fails inside its activation.
    static let zero = MACKey(bytes: [UInt8](repeating: 0, count: 32))

    /// The key itself, of 32 bytes, for a `MACKeyStore` to keep.
    public let bytes: [UInt8]

    /// A key that was stored.
    public init(bytes: [UInt8]) { self.bytes = bytes }

    /// Derives a card's key from its activation data.
    public init(password: [UInt8], commonSecret: [UInt8]) throws {
        bytes = try Hash.sha256.hmac(commonSecret, key: Hash.sha256.digest(password))
    }

    /// Tells this key from others, and nothing of the key itself.
    package var id: [UInt8] { get throws { try Hash.sha256.digest("cardpipe MAC key id".utf8 + bytes) } }

    /// It never shows the key.
    public var description: String { "MACKey(redacted)" }

    /// In constant time.
    public static func == (left: MACKey, right: MACKey) -> Bool { constantTimeEqual(left.bytes, right.bytes) }

    func mac(_ message: [UInt8]) throws -> [UInt8] { try Hash.sha256.hmac(message, key: bytes) }
}

/// The password and the IV that activate a card.
public struct ActivationPassword: Sendable, CustomStringConvertible {
    let bytes: [UInt8]
    let initialVector: [UInt8]

    /// From the activation data that came with the card: 128 bytes, and 16.
    public init(_ bytes: [UInt8], initialVector: [UInt8]) {
        self.bytes = bytes
        self.initialVector = initialVector
    }

    /// Never the password itself.
    public var description: String { "ActivationPassword(redacted)" }

    /// The hash that a new card shows of a secret which the factory encrypted under this password.
    func hashOfEncrypted(_ secret: [UInt8]) throws -> [UInt8] {
        let key = Array(try Hash.sha256.digest(bytes).prefix(16))
        return try Hash.sha256.digest(BlockCipher.aes(key: key).encrypt(secret, iv: initialVector))
    }
}
