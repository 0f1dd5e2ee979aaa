import Bytes
import COpenSSL

/// What became of checking a signature.
package enum SignatureCheck: Sendable {
    case good
    case bad
    /// This machine's OpenSSL lacks the algorithm, or its policy forbids it, as Fedora's does SHA-1.
    case refused

    private static let refusals: Set = [
        "invalid digest", "digest not allowed", "unsupported", "unknown digest algorithm",
        "unknown message digest algorithm", "unknown signature algorithm",
    ]

    /// `verify` returns 1 for a good signature. Only the errors that it leaves tell a bad one from a refusal.
    init(_ verify: () -> Int32) {
        libcrypto.ERR_clear_error()
        self = verify() == 1 ? .good : .bad
        while case let error = libcrypto.ERR_get_error(), error != 0 {
            let reason = libcrypto.ERR_reason_error_string(error).map { String(cString: $0) }
            if self == .bad, Self.refusals.contains(reason ?? "") { self = .refused }
        }
    }
}

/// Rewrites an ECDSA signature as OpenSSL insists on having it. Some issuers put a 00 before r and s, needed or not.
func tidySignature(_ signature: UnsafePointer<ASN1_STRING>?, for key: OpaquePointer?) {
    guard let key, libcrypto.EVP_PKEY_is_a(key, "EC") == 1,
        let der = bytes(of: signature).flatMap(ECDSASignature.der(fromBER:))
    else { return }
    _ = libcrypto.ASN1_STRING_set(UnsafeMutablePointer(mutating: signature), der, Int32(clamping: der.count))
}
