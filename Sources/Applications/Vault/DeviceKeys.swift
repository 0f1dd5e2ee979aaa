import Keyring
import LibCrypto
import Posix
import Store

/// A home's device-bound keys, and the backends that hold them.
package final class DeviceKeys: Sendable {
    package let store: KeyFiles
    package let keyring: Keyring
    /// In a simulation, keys go into software by default.
    package let isSimulated: Bool
    private let tpmAddress: TPMAddress?
    /// Loaded on first use. The TPM has few slots for keys, so it serves one thread at a time.
    private let tpm = Monitor<TPMBackend?>(nil)

    /// A nil address keeps the TPM out of it.
    package init(in home: Home, tpmAddress: TPMAddress?, keyring: Keyring, isSimulated: Bool) {
        self.keyring = keyring
        self.isSimulated = isSimulated
        store = KeyFiles(in: home)
        self.tpmAddress = tpmAddress
    }

    /// Throws if the key's backend cannot be used, so that nobody is asked for a PIN in vain.
    package func checkAvailable(_ key: StoredKey, for requester: any Requester) throws {
        try using(key.backend, wrappingKey(of: key, for: requester)) { _ in }
    }

    func checkTPMTakesKeys() throws { try usingTPM { try $0.checkOwnerPassword() } }

    /// Nil if they are not counted, or the TPM does not tell.
    package func triesLeft(for key: StoredKey) -> Int? {
        guard key.backend == .tpm else { return nil }
        return tpm.read { $0?.triesLeft }
    }

    package func create(
        _ name: String, in destination: Destination, protection: StoredKey.Protection, pin: String?,
        for requester: any Requester
    ) throws -> StoredKey {
        try Self.check(pin)
        let (blob, publicKey) = try using(destination.backend, destination.wrappingKey) { try $0.createKey(pin: pin) }
        let key = StoredKey(
            name: name, backend: destination.backend, protection: protection, publicKey: publicKey, blob: blob,
            wrappingKeyID: destination.wrappingKey?.id)
        try store.add(key, for: requester)
        return key
    }

    /// ECDSA, in DER.
    package func sign(digest: [UInt8], with key: StoredKey, pin: String?, for requester: any Requester) throws
        -> [UInt8]
    {
        try unlocking(key, pin: pin, for: requester) { try $0.sign(digest: digest, blob: key.blob, pin: pin) }
    }

    /// ECDH: the x coordinate of the shared point.
    package func agree(_ key: StoredKey, with peer: P256PublicKey, pin: String?, for requester: any Requester) throws
        -> [UInt8]
    {
        try unlocking(key, pin: pin, for: requester) { try $0.agree(with: peer, blob: key.blob, pin: pin) }
    }

    private func unlocking(
        _ key: StoredKey, pin: String?, for requester: any Requester, _ body: (any KeyBackend) throws -> [UInt8]
    ) throws -> [UInt8] {
        try Self.check(pin)
        return try using(key.backend, wrappingKey(of: key, for: requester)) { backend in
            // A PIN that goes to the TPM can cost a try.
            if pin != nil, key.backend == .tpm { try requester.commit() }
            return try body(backend)
        }
    }

    /// The TPM takes 64 bytes, and would stop at a zero.
    private static func check(_ pin: String?) throws(VaultError) {
        guard let pin, pin.utf8.count > 64 || pin.utf8.contains(0) else { return }
        throw VaultError(.wrongPIN, "A PIN is at most 64 bytes, none of them zero. No try was spent.")
    }

    private func wrappingKey(of key: StoredKey, for requester: any Requester) throws -> WrappingKey? {
        try key.wrappingKeyID.map { try keyring.key(withID: $0, checkCancellation: requester.checkCancellation) }
    }

    private func using<Value: Sendable>(
        _ backend: StoredKey.Backend, _ wrappingKey: WrappingKey?, _ body: (any KeyBackend) throws -> Value
    ) throws -> Value {
        if backend == .tpm { return try usingTPM(body) }
        if let wrappingKey { return try body(KeyringBackend(wrappingKey)) }
        return try body(SoftwareBackend())
    }

    private func usingTPM<Value: Sendable>(_ body: (TPMBackend) throws -> Value) throws -> Value {
        guard let tpmAddress else {
            throw VaultError(.unavailable, "With --simulate, a TPM is used only if TPM2OPENSSL_TCTI names it.")
        }
        return try tpm.withLock { loaded in
            let backend = try loaded ?? TPMBackend(at: tpmAddress)
            loaded = backend
            return try body(backend)
        }
    }
}
