import Bytes
import JSON
import LibCrypto
import Store

/// A device-bound key as a home keeps it, in `vault/NAME.json`.
package struct StoredKey: Equatable, Sendable {
    package enum Backend: String, CaseIterable, Sendable {
        case software
        case tpm
        case keyring
    }

    package enum Protection: String, CaseIterable, Sendable {
        case none
        case pin
        /// A PIN that only the user may give, each time.
        case presence
    }

    package let name: String
    package let backend: Backend
    package let protection: Protection
    package let publicKey: P256PublicKey
    let blob: [UInt8]
    /// Of the keyring's key that has sealed `blob`. Nil for the other backends.
    package var wrappingKeyID: String?

    /// Whether whoever copies its file has the key.
    package var liesInClear: Bool { backend == .software && protection == .none }
}

extension StoredKey: Storable {
    package static let format = StoredFormat("cardpipe-vault-key", version: 2)

    package var formatVersion: Int { backend == .keyring ? 2 : 1 }

    package init?(content: JSON, name: String) {
        guard content["name"]?.string == name,
            let backend = content["backend"]?.string.flatMap(Backend.init),
            let protection = content["protection"]?.string.flatMap(Protection.init),
            let publicKey = try? P256PublicKey(point: content["publicKey"]?.string.flatMap(Hex.decode) ?? []),
            let blob = content["blob"]?.string.flatMap(Hex.decode)
        else { return nil }
        let wrappingKeyID = content["wrappingKeyId"]?.string
        guard (wrappingKeyID != nil) == (backend == .keyring) else { return nil }
        self.init(
            name: name, backend: backend, protection: protection, publicKey: publicKey, blob: blob,
            wrappingKeyID: wrappingKeyID)
    }

    package func content(name: String) -> JSONObject {
        [
            "name": .string(name), "backend": .string(backend.rawValue), "protection": .string(protection.rawValue),
            "publicKey": .string(publicKey.point.hex), "wrappingKeyId": wrappingKeyID.map(JSON.string),
            "blob": .string(blob.hex),
        ]
    }
}
