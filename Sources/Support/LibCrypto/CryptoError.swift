import COpenSSL

/// libcrypto refused an operation: a key of the wrong size, or an installation that lacks the algorithm.
package struct CryptoError: Error, CustomStringConvertible {
    package let description: String
    /// The number with which a provider began its note on the first error that has one.
    package private(set) var providerCode: Int?

    /// Empties this thread's queue of errors.
    init(_ operation: String) {
        let reason = libcrypto.ERR_reason_error_string(libcrypto.ERR_peek_last_error()).map {
            ": " + String(cString: $0)
        }
        description = "OpenSSL could not \(operation)\(reason ?? "")"
        var note: UnsafePointer<CChar>?
        while libcrypto.ERR_get_error_all(nil, nil, nil, &note, nil) != 0 {
            providerCode = providerCode ?? note.flatMap { Int(String(cString: $0).prefix(while: \.isNumber)) }
        }
    }
}
