import Keyring
import LibCrypto

/// Software keys that a wrapping key in the user's keyring has sealed, so that their files are of no use elsewhere.
final class KeyringBackend: KeyBackend {
    private static let context = "cardpipe-vault-key"

    private let software = SoftwareBackend()
    private let wrappingKey: WrappingKey

    init(_ wrappingKey: WrappingKey) { self.wrappingKey = wrappingKey }

    func createKey(pin: String?) throws -> (blob: [UInt8], publicKey: P256PublicKey) {
        let (blob, publicKey) = try software.createKey(pin: pin)
        return (try wrappingKey.seal(blob, context: Self.context).bytes, publicKey)
    }

    func sign(digest: [UInt8], blob: [UInt8], pin: String?) throws -> [UInt8] {
        try software.sign(digest: digest, blob: open(blob), pin: pin)
    }

    func agree(with peer: P256PublicKey, blob: [UInt8], pin: String?) throws -> [UInt8] {
        try software.agree(with: peer, blob: open(blob), pin: pin)
    }

    private func open(_ blob: [UInt8]) throws -> [UInt8] {
        try wrappingKey.open(SealedSecret(wrappingKeyID: wrappingKey.id, bytes: blob), context: Self.context)
    }
}
