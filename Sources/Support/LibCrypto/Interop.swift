import COpenSSL

/// Turns a null from libcrypto into an error.
func required<Pointer>(_ pointer: Pointer?, to operation: String) throws(CryptoError) -> Pointer {
    guard let pointer else { throw CryptoError(operation) }
    return pointer
}

/// Throws unless every call has returned 1.
func succeed(_ statuses: Int32..., to operation: String) throws(CryptoError) {
    guard statuses.allSatisfy({ $0 == 1 }) else { throw CryptoError(operation) }
}

/// The verdict of a call that returns 1 for yes. A no leaves nothing behind for a later error to pick up.
func verdict(_ status: Int32) -> Bool {
    if status != 1 { libcrypto.ERR_clear_error() }
    return status == 1
}

/// Calls one of the `d2i` functions.
func decodeDER<Pointer>(
    _ bytes: [UInt8], as what: String, _ d2i: (UnsafeMutablePointer<UnsafePointer<UInt8>?>, Int) -> Pointer?
) throws(CryptoError) -> Pointer {
    let pointer = bytes.withUnsafeBufferPointer { buffer in
        var cursor = buffer.baseAddress
        return d2i(&cursor, buffer.count)
    }
    return try required(pointer, to: "read \(what)")
}

/// Calls one of the `i2d` functions.
func encodeDER(_ i2d: (UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>) -> Int32) throws(CryptoError) -> [UInt8] {
    var start: UnsafeMutablePointer<UInt8>?
    let count = Int(i2d(&start))
    guard count > 0 else { throw CryptoError("write DER") }
    defer { libcrypto.CRYPTO_clear_free(start, count, nil, 0) }
    return Array(UnsafeBufferPointer(start: start, count: count))
}

/// Calls a function that first tells how much room it needs, and then fills it.
func sizedOutput(
    to operation: String, _ call: (UnsafeMutablePointer<UInt8>?, UnsafeMutablePointer<Int>) -> Int32
) throws(CryptoError) -> [UInt8] {
    var size = 0
    try succeed(call(nil, &size), to: operation)
    var bytes = [UInt8](repeating: 0, count: size)
    try succeed(call(&bytes, &size), to: operation)
    return Array(bytes.prefix(size))
}

func bytes(of string: UnsafePointer<ASN1_STRING>?) -> [UInt8]? {
    string.map {
        Array(
            UnsafeBufferPointer(
                start: libcrypto.ASN1_STRING_get0_data($0), count: Int(libcrypto.ASN1_STRING_length($0))))
    }
}

/// The elements of a `STACK_OF`, which still owns them.
func elements(of stack: OpaquePointer?) -> [OpaquePointer] {
    (0..<max(0, libcrypto.OPENSSL_sk_num(stack))).compactMap { OpaquePointer(libcrypto.OPENSSL_sk_value(stack, $0)) }
}

package var libraryVersion: String { libcrypto.OpenSSL_version(OPENSSL_VERSION).map { String(cString: $0) } ?? "" }
