import COpenSSL

package enum Hash: Sendable {
    case sha256
    case sha512

    package func digest(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        var digest = emptyDigest
        guard EVP_Digest(message, message.count, &digest, nil, algorithm, nil) == 1 else {
            throw CryptoError("compute a hash")
        }
        return digest
    }

    package func hmac(_ message: [UInt8], key: [UInt8]) throws(CryptoError) -> [UInt8] {
        var mac = emptyDigest
        guard HMAC(algorithm, key, Int32(clamping: key.count), message, message.count, &mac, nil) != nil else {
            throw CryptoError("compute an HMAC")
        }
        return mac
    }

    private var algorithm: OpaquePointer? {
        switch self {
        case .sha256: EVP_sha256()
        case .sha512: EVP_sha512()
        }
    }

    private var emptyDigest: [UInt8] { [UInt8](repeating: 0, count: Int(EVP_MD_get_size(algorithm))) }
}

/// Compares secrets in a time that does not depend on where they differ.
package func constantTimeEqual(_ left: [UInt8], _ right: [UInt8]) -> Bool {
    left.count == right.count && CRYPTO_memcmp(left, right, left.count) == 0
}
