import Bytes
import LibCrypto

/// A random key in the keyring, which seals the secrets in the home's files.
package struct WrappingKey: Sendable, CustomStringConvertible {
    static let idSize = 16
    static let size = 32
    private static let saltSize = 16
    /// Each secret is sealed under a key of its own, so the nonce need not vary.
    private static let nonce = [UInt8](repeating: 0, count: 12)

    /// Random too, so that no key ever takes another's place.
    package let id: String
    let bytes: [UInt8]

    package var description: String { "WrappingKey(redacted)" }

    /// `context` says what the secret is, so that it cannot be passed off as another.
    package func seal(_ secret: [UInt8], context: String) throws -> SealedSecret {
        let salt = try randomBytes(Self.saltSize)
        let key = try KeyDerivation.hkdf(bytes, salt: salt, info: context)
        return SealedSecret(
            wrappingKeyID: id, bytes: salt + (try AEAD.chaCha20Poly1305.seal(secret, key: key, nonce: Self.nonce)))
    }

    package func open(_ sealed: SealedSecret, context: String) throws -> [UInt8] {
        let key = try KeyDerivation.hkdf(bytes, salt: Array(sealed.bytes.prefix(Self.saltSize)), info: context)
        let ciphertext = Array(sealed.bytes.dropFirst(Self.saltSize))
        guard let secret = try AEAD.chaCha20Poly1305.open(ciphertext, key: key, nonce: Self.nonce) else {
            throw KeyringError.keyChanged
        }
        return secret
    }
}

/// A secret as a file holds it.
package struct SealedSecret: Equatable, Sendable {
    package let wrappingKeyID: String
    package let bytes: [UInt8]

    package init(wrappingKeyID: String, bytes: [UInt8]) {
        self.wrappingKeyID = wrappingKeyID
        self.bytes = bytes
    }
}
