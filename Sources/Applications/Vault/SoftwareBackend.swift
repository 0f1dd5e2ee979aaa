import Encryption
import LibCrypto

/// Keys in plain files. A PIN wraps its key through scrypt, and can be guessed by whoever copies the file.
package final class SoftwareBackend: KeyBackend {
    /// Lower than a backup's, as it is paid at every use.
    private static let workFactor = 16

    package init() {}

    package func createKey(pin: String?) throws -> (blob: [UInt8], publicKey: P256PublicKey) {
        let key = try PrivateKey.p256()
        return (
            try pin.map { try Age.encrypt(key.der, password: $0, workFactor: Self.workFactor) } ?? key.der,
            try P256PublicKey(key.publicKey)
        )
    }

    package func sign(digest: [UInt8], blob: [UInt8], pin: String?) throws -> [UInt8] {
        try load(blob, pin).sign(digest: digest)
    }
    package func agree(with peer: P256PublicKey, blob: [UInt8], pin: String?) throws -> [UInt8] {
        try load(blob, pin).agree(with: peer)
    }

    private func load(_ blob: [UInt8], _ pin: String?) throws -> PrivateKey {
        let der: [UInt8]
        do { der = try pin.map { try Age.decrypt(AgeFile(blob), password: $0) } ?? blob } catch {
            throw (error as? DecryptionError)?.kind == .wrongPassword
                ? VaultError(.wrongPIN, "The PIN is wrong.") : error
        }
        guard let key = try? PrivateKey(der: der) else {
            throw VaultError(.corrupt, "The key's file holds no key, and was left as it is. Restore it from a backup.")
        }
        return key
    }
}
