import Crypto
import Posix
import Store

/// A home's device-bound keys, and the backends that hold them.
package final class DeviceKeys: Sendable {
    package let shelf: KeyShelf
    private let tpmAddress: TPMAddress?
    /// Loaded on first use. The TPM has few slots for keys, so it serves one thread at a time.
    private let tpm = Monitor<TPMBackend?>(nil)

    /// A nil address keeps the TPM out of it.
    package init(in home: Home, tpmAddress: TPMAddress?) {
        shelf = KeyShelf(in: home)
        self.tpmAddress = tpmAddress
    }

    /// Where new keys go by default, and why not into a TPM.
    package var status: (backend: StoredKey.Backend, reason: String?) {
        do {
            try checkCanCreateKeys(in: .tpm)
            return (.tpm, nil)
        } catch {
            return (.software, (error as? VaultError)?.message)
        }
    }

    /// Throws if the backend cannot be used, so that nobody is asked for a PIN in vain.
    package func checkAvailable(_ backend: StoredKey.Backend) throws { try using(backend) { _ in } }

    /// As `checkAvailable`, for a new key.
    package func checkCanCreateKeys(in backend: StoredKey.Backend) throws {
        try using(backend) { try ($0 as? TPMBackend)?.checkOwnerPassword() }
    }

    /// Nil if they are not counted, or the TPM does not tell.
    package func triesLeft(for key: StoredKey) -> Int? {
        guard key.backend == .tpm else { return nil }
        return tpm.read { $0?.triesLeft }
    }

    package func create(
        _ name: String, in backend: StoredKey.Backend, protection: StoredKey.Protection, pin: String?,
        for requester: any Requester
    ) throws -> StoredKey {
        try Self.check(pin)
        let (blob, publicKey) = try using(backend) { try $0.createKey(pin: pin) }
        let key = StoredKey(name: name, backend: backend, protection: protection, publicKey: publicKey, blob: blob)
        try shelf.add(key, for: requester)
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
        return try using(key.backend) { backend in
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

    private func using<Value: Sendable>(
        _ backend: StoredKey.Backend, _ body: (any KeyBackend) throws -> Value
    ) throws -> Value {
        guard backend == .tpm else { return try body(SoftwareBackend()) }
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
