import COpenSSL

/// A natural number of any size.
package final class BigNumber: Equatable {
    let pointer: OpaquePointer

    init(owning pointer: OpaquePointer?) throws(CryptoError) {
        self.pointer = try required(pointer, to: "get a number")
    }

    package convenience init(_ bigEndian: [UInt8]) throws(CryptoError) {
        try self.init(owning: libcrypto.BN_bin2bn(bigEndian, Int32(clamping: bigEndian.count), nil))
    }

    deinit { libcrypto.BN_clear_free(pointer) }

    package var bitCount: Int { Int(libcrypto.BN_num_bits(pointer)) }
    package var byteCount: Int { (bitCount + 7) / 8 }

    /// Big-endian, with zeros in front up to `width`.
    package func bytes(width: Int = 0) -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: max(width, byteCount))
        _ = libcrypto.BN_bn2binpad(pointer, &bytes, Int32(clamping: bytes.count))
        return bytes
    }

    package static func == (left: BigNumber, right: BigNumber) -> Bool {
        libcrypto.BN_cmp(left.pointer, right.pointer) == 0
    }
    package static func < (left: BigNumber, right: BigNumber) -> Bool {
        libcrypto.BN_cmp(left.pointer, right.pointer) < 0
    }

    package static func + (left: BigNumber, right: BigNumber) throws(CryptoError) -> BigNumber {
        try result { sum, _ in libcrypto.BN_add(sum, left.pointer, right.pointer) }
    }

    package static func - (left: BigNumber, right: BigNumber) throws(CryptoError) -> BigNumber {
        try result { difference, _ in libcrypto.BN_sub(difference, left.pointer, right.pointer) }
    }

    package static func / (left: BigNumber, right: BigNumber) throws(CryptoError) -> BigNumber {
        try result { libcrypto.BN_div($0, nil, left.pointer, right.pointer, $1) }
    }

    package static func % (left: BigNumber, modulus: BigNumber) throws(CryptoError) -> BigNumber {
        try result { libcrypto.BN_nnmod($0, left.pointer, modulus.pointer, $1) }
    }

    package static func * (left: BigNumber, right: BigNumber) throws(CryptoError) -> BigNumber {
        try result { libcrypto.BN_mul($0, left.pointer, right.pointer, $1) }
    }

    /// In constant time. The modulus must be odd.
    package func power(_ exponent: BigNumber, mod modulus: BigNumber) throws(CryptoError) -> BigNumber {
        try Self.result { libcrypto.BN_mod_exp_mont_consttime($0, pointer, exponent.pointer, modulus.pointer, $1, nil) }
    }

    package func inverse(mod modulus: BigNumber) throws(CryptoError) -> BigNumber {
        try Self.result { libcrypto.BN_mod_inverse($0, pointer, modulus.pointer, $1) == nil ? 0 : 1 }
    }

    static func result(_ compute: (_ result: OpaquePointer, _ scratch: OpaquePointer) -> Int32) throws(CryptoError)
        -> BigNumber
    {
        let result = try BigNumber(owning: libcrypto.BN_new())
        let scratch = try required(libcrypto.BN_CTX_new(), to: "compute")
        defer { libcrypto.BN_CTX_free(scratch) }
        try succeed(compute(result.pointer, scratch), to: "compute")
        return result
    }
}
