import COpenSSL

/// Bytes from OpenSSL's cryptographically secure generator.
package func randomBytes(_ count: Int) throws(CryptoError) -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: count)
    guard libcrypto.RAND_bytes(&bytes, Int32(clamping: count)) == 1 else { throw CryptoError("generate random bytes") }
    return bytes
}
