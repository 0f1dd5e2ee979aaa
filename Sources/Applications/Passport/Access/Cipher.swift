import Bytes
import LibCrypto

/// The ciphers of secure messaging, in the order of their last OID arc (Doc 9303-11, 9.7 and 9.8).
public enum Cipher: String, CaseIterable, Sendable {
    /// Two-key 3DES, with the retail MAC of ISO 9797-1.
    case tripleDES = "3DES"
    /// With CMAC, as the next two.
    case aes128 = "AES-128"
    /// With a key of 24 bytes.
    case aes192 = "AES-192"
    /// With a key of 32 bytes.
    case aes256 = "AES-256"

    package init?(arc: Int) {
        guard let cipher = Self.allCases.first(where: { $0.arc == arc }) else { return nil }
        self = cipher
    }

    package var arc: Int { (Self.allCases.firstIndex(of: self) ?? 0) + 1 }

    package var keySize: Int {
        switch self {
        case .tripleDES, .aes128: 16
        case .aes192: 24
        case .aes256: 32
        }
    }

    package var blockSize: Int { self == .tripleDES ? 8 : 16 }

    package func keyed(_ key: [UInt8]) -> BlockCipher {
        self == .tripleDES ? .twoKeyTripleDES(key: key) : .aes(key: key)
    }

    /// The KDF of Doc 9303-11, 9.7.1. Its counter, `purpose`, is 1 for KSenc, 2 for KSmac, and 3 for PACE's password key.
    package func deriveKey(_ purpose: Int, from secret: [UInt8]) throws -> [UInt8] {
        Array(try (keySize == 16 ? Hash.sha1 : .sha256).digest(secret + purpose.bigEndianBytes(4)).prefix(keySize))
    }

    /// ISO 9797-1 padding method 2.
    package func pad(_ bytes: [UInt8]) -> [UInt8] {
        bytes + [0x80] + repeatElement(0, count: blockSize - 1 - bytes.count % blockSize)
    }

    package func unpad(_ bytes: [UInt8]) throws(MalformedBytes) -> [UInt8] {
        guard let end = bytes.lastIndex(where: { $0 != 0 }), bytes[end] == 0x80 else { throw MalformedBytes() }
        return Array(bytes[..<end])
    }

    /// The most data that fits a protected answer of `size` bytes, less its status word.
    package func capacity(ofAnswer size: Int) -> Int {
        let wrapping = (size > 256 ? 5 : 4) + 4 + 10
        return (size - wrapping) / blockSize * blockSize - 1
    }
}
