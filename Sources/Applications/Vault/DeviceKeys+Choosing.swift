import Keyring
import Store

/// Where a new key goes: into the TPM, else the keyring, else software if it has a PIN.
extension DeviceKeys {
    /// A backend that has shown that it can take a new key.
    package struct Destination {
        let backend: StoredKey.Backend
        var wrappingKey: WrappingKey?
    }

    /// Where a key would go whose request names no backend.
    package struct Status: Sendable {
        package let backend: StoredKey.Backend
        /// Why not into a better one, and what stands in this one's way.
        package var reason: String?
        package var needsPIN = false
    }

    /// It neither prompts nor stores.
    package func status(for requester: any Requester) throws -> Status {
        guard let noTPM = whyNoTPM else { return Status(backend: .tpm) }
        guard !isSimulated else { return Status(backend: .software, reason: noTPM) }
        do {
            try keyring.checkUsable(checkCancellation: requester.checkCancellation)
            return Status(backend: .keyring, reason: noTPM)
        } catch let error as KeyringError {
            let reason = "\(noTPM) \(error.message)"
            guard case .absent = error else { return Status(backend: .keyring, reason: reason) }
            return Status(backend: .software, reason: reason, needsPIN: true)
        }
    }

    /// Throws if the key can go nowhere, so that nobody is asked for a PIN in vain. A `wanted` backend never falls back.
    package func destination(wanted: StoredKey.Backend?, protection: StoredKey.Protection, for requester: any Requester)
        throws -> Destination
    {
        switch wanted {
        case .software:
            return Destination(backend: .software)
        case .keyring:
            return Destination(
                backend: .keyring,
                wrappingKey: try keyring.keyForSealing(checkCancellation: requester.checkCancellation))
        case .tpm:
            try checkTPMTakesKeys()
            return Destination(backend: .tpm)
        case nil:
            guard let noTPM = whyNoTPM else { return Destination(backend: .tpm) }
            guard !isSimulated else { return Destination(backend: .software) }
            do {
                return try destination(wanted: .keyring, protection: protection, for: requester)
            } catch KeyringError.absent(let absence) {
                guard protection == .none else { return Destination(backend: .software) }
                throw VaultError(
                    .unprotected,
                    "Nothing here can protect a key without a PIN. \(noTPM) \(KeyringError.absent(absence).message) "
                        + #"Give it a pin or presence: true; or, for a key in a plain file, backend: "software"."#)
            }
        }
    }

    /// Nil if the TPM takes new keys.
    package var whyNoTPM: String? {
        do {
            try checkTPMTakesKeys()
            return nil
        } catch {
            return (error as? VaultError)?.message ?? "\(error)."
        }
    }
}
