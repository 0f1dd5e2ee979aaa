import COpenSSL

/// libcrypto refused an operation: a key of the wrong size, or an installation that lacks the algorithm.
package struct CryptoError: Error, CustomStringConvertible {
    package let description: String

    init(_ operation: String) {
        let reason = ERR_reason_error_string(ERR_peek_last_error()).map { ": " + String(cString: $0) }
        ERR_clear_error()
        description = "OpenSSL could not \(operation)\(reason ?? "")"
    }
}
