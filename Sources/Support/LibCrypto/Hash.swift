import Bytes
import COpenSSL

package enum Hash: CaseIterable, Sendable {
    case sha1, sha224, sha256, sha384, sha512

    package init?(oid: OID) {
        guard let hash = Self.allCases.first(where: { $0.oid == oid }) else { return nil }
        self = hash
    }

    package var oid: OID {
        let nist: OID = [2, 16, 840, 1, 101, 3, 4, 2]
        return switch self {
        case .sha1: [1, 3, 14, 3, 2, 26]
        case .sha224: nist + [4]
        case .sha256: nist + [1]
        case .sha384: nist + [2]
        case .sha512: nist + [3]
        }
    }

    package var size: Int { Int(libcrypto.EVP_MD_get_size(algorithm)) }

    package func digest(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        var digest = emptyDigest
        guard libcrypto.EVP_Digest(message, message.count, &digest, nil, algorithm, nil) == 1 else {
            throw CryptoError("compute a hash")
        }
        return digest
    }

    /// The digest of `pattern`, repeated and cut off at `count` bytes, which is OpenPGP's iterated S2K (RFC 9580, 3.7.1.3).
    package func digest(repeating pattern: [UInt8], toCount count: Int) throws(CryptoError) -> [UInt8] {
        let context = try required(libcrypto.EVP_MD_CTX_new(), to: "compute a hash")
        defer { libcrypto.EVP_MD_CTX_free(context) }
        let run = Array(repeatElement(pattern, count: 256).joined())
        var digest = emptyDigest
        try succeed(libcrypto.EVP_DigestInit_ex(context, algorithm, nil), to: "compute a hash")
        for start in stride(from: 0, to: count, by: max(run.count, 1)) {
            try succeed(libcrypto.EVP_DigestUpdate(context, run, min(run.count, count - start)), to: "compute a hash")
        }
        try succeed(libcrypto.EVP_DigestFinal_ex(context, &digest, nil), to: "compute a hash")
        return digest
    }

    package func hmac(_ message: [UInt8], key: [UInt8]) throws(CryptoError) -> [UInt8] {
        var mac = emptyDigest
        guard libcrypto.HMAC(algorithm, key, Int32(clamping: key.count), message, message.count, &mac, nil) != nil
        else {
            throw CryptoError("compute an HMAC")
        }
        return mac
    }

    var algorithm: OpaquePointer? {
        switch self {
        case .sha1: libcrypto.EVP_sha1()
        case .sha224: libcrypto.EVP_sha224()
        case .sha256: libcrypto.EVP_sha256()
        case .sha384: libcrypto.EVP_sha384()
        case .sha512: libcrypto.EVP_sha512()
        }
    }

    private var emptyDigest: [UInt8] { [UInt8](repeating: 0, count: size) }
}

/// Compares secrets in a time that does not depend on where they differ.
package func constantTimeEqual(_ left: [UInt8], _ right: [UInt8]) -> Bool {
    left.count == right.count && libcrypto.CRYPTO_memcmp(left, right, left.count) == 0
}
