import Bytes
import Crypto

/// A device-bound key as a home keeps it.
struct StoredKey {
    enum Backend: String, CaseIterable {
        case software
        case tpm
    }

    enum Protection: String, CaseIterable {
        case none
        case pin
        /// A PIN that the worker itself asks the user for.
        case presence
    }

    let name: String
    let backend: Backend
    let protection: Protection
    let publicKey: P256PublicKey
    let blob: [UInt8]

    /// This is also what makes a name safe as a file's.
    static func isName(_ text: String) -> Bool {
        func isAlphanumeric(_ byte: UInt8) -> Bool { byte.isASCIIDigit || (0x61...0x7A).contains(byte | 0x20) }
        return (1...64).contains(text.utf8.count) && text.utf8.prefix(1).allSatisfy(isAlphanumeric)
            && text.utf8.allSatisfy { isAlphanumeric($0) || "._-".utf8.contains($0) }
    }
}
