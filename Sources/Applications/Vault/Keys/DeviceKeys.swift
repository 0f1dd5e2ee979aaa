import Crypto
import JSONRPC
import Vault

/// A home's device-bound keys: which backend has each, and where its PIN comes from. Only the vault's thread uses it.
final class DeviceKeys {
    /// How a request means to unlock a key.
    struct Unlocking {
        let pin: String?
        let prompt: String?
    }

    let shelf: KeyShelf
    private let tpmAddress: TPMAddress?
    private var tpm: TPMBackend?

    /// A nil address keeps the TPM out of it.
    init(home: Home?, tpmAddress: TPMAddress?) {
        shelf = KeyShelf(home: home)
        self.tpmAddress = tpmAddress
    }

    /// Where new keys go by default, and why not into a TPM.
    var status: (backend: StoredKey.Backend, reason: String?) {
        do {
            _ = try backend(.tpm)
            return (.tpm, nil)
        } catch {
            return (.software, error.message)
        }
    }

    func create(
        _ name: String, in wanted: StoredKey.Backend?, pin: String?, needsPresence: Bool, _ turn: VaultQueue.Turn
    ) throws -> StoredKey {
        try shelf.checkUnused(name)
        let kind = wanted ?? status.backend
        let backend = try backend(kind)
        var pin = pin
        if needsPresence {
            let pinentry = try openPinentry(turn)
            pin = try pinentry.askForPIN(description: ["Choose a PIN for the new key \(name)."])
            guard
                try pinentry.askForPIN(description: ["Repeat the PIN for the new key \(name)."]).utf8.elementsEqual(
                    (pin ?? "").utf8)
            else {
                throw VaultError(.wrongPIN, "The two PINs differ, so no key was made.")
            }
        }
        let (blob, publicKey) = try backend.createKey(pin: pin)
        let key = StoredKey(
            name: name, backend: kind, protection: needsPresence ? .presence : pin == nil ? .none : .pin,
            publicKey: publicKey, blob: blob)
        try turn.commit()
        try shelf.add(key)
        return key
    }

    /// Runs `body` with the key's backend, blob and PIN. `purpose` tells the user what their PIN is for.
    func use(
        _ name: String, to purpose: String, _ unlocking: Unlocking, _ turn: VaultQueue.Turn,
        _ body: (any KeyBackend, _ blob: [UInt8], _ pin: String?) throws -> [UInt8]
    ) throws -> [UInt8] {
        let key = try shelf.key(named: name)
        guard (unlocking.pin != nil) == (key.protection == .pin) else {
            let problem = [.none: "has no PIN", .pin: "needs its PIN", .presence: "takes its PIN from the user alone"][
                key.protection]
            throw RPCError.invalidParam("pin", "The key \(name.quoted) \(problem ?? "").")
        }
        let backend = try backend(key.backend)
        var pin = unlocking.pin
        if key.protection == .presence {
            // The first line is ours, so that a host's prompt cannot hide what is being asked for.
            pin = try openPinentry(turn).askForPIN(
                description: ["Enter the PIN to \(purpose) with the key \(name)."]
                    + [unlocking.prompt].compactMap { $0 })
        }
        // A PIN that goes to the TPM can cost a try.
        if pin != nil, key.backend == .tpm { try turn.commit() }
        return try body(backend, key.blob, pin)
    }

    private func openPinentry(_ turn: VaultQueue.Turn) throws -> Pinentry {
        try turn.checkAttended()
        turn.call.notify(Notifications.presenceRequested(turn.call.id))
        return try Pinentry(checkCancellation: turn.checkAttended)
    }

    private func backend(_ kind: StoredKey.Backend) throws(VaultError) -> any KeyBackend {
        guard kind == .tpm else { return SoftwareBackend() }
        if let tpm { return tpm }
        guard let tpmAddress else {
            throw VaultError(.unavailable, "With --simulate, a TPM is used only if TPM2OPENSSL_TCTI names it.")
        }
        let tpm = try TPMBackend(at: tpmAddress)
        self.tpm = tpm
        return tpm
    }
}
