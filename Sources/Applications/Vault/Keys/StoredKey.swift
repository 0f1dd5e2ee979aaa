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

    /// This is also what makes a name safe as a file's.
    package static func isName(_ text: String) -> Bool {
        func isAlphanumeric(_ byte: UInt8) -> Bool { byte.isASCIIDigit || (0x61...0x7A).contains(byte | 0x20) }
        return (1...64).contains(text.utf8.count) && text.utf8.prefix(1).allSatisfy(isAlphanumeric)
            && text.utf8.allSatisfy { isAlphanumeric($0) || "._-".utf8.contains($0) }
    }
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
