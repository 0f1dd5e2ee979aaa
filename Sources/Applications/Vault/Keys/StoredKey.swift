import Bytes
import Crypto
import JSON
import Store

/// A device-bound key as a home keeps it, in `vault/NAME.json`.
package struct StoredKey: Equatable, Sendable {
    package enum Backend: String, CaseIterable, Sendable {
        case software
        case tpm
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

}

extension StoredKey: Storable {
    package static let format = StoredFormat("cardpipe-vault-key", version: 1)

    package init?(content: JSON, name: String) {
        guard content["name"]?.string == name,
            let backend = content["backend"]?.string.flatMap(Backend.init),
            let protection = content["protection"]?.string.flatMap(Protection.init),
            let publicKey = try? P256PublicKey(point: content["publicKey"]?.string.flatMap(Hex.decode) ?? []),
            let blob = content["blob"]?.string.flatMap(Hex.decode)
        else { return nil }
        self.init(name: name, backend: backend, protection: protection, publicKey: publicKey, blob: blob)
    }

    package func content(name: String) -> JSONObject {
        [
            "name": .string(name), "backend": .string(backend.rawValue), "protection": .string(protection.rawValue),
            "publicKey": .string(publicKey.point.hex), "blob": .string(blob.hex),
        ]
    }
}
