import COpenSSL

/// An RSA, EC or DH public key.
package final class PublicKey {
    let pointer: OpaquePointer

    init(owning pointer: OpaquePointer) { self.pointer = pointer }

    /// From a DER SubjectPublicKeyInfo.
    package convenience init(spki: [UInt8]) throws(CryptoError) {
        self.init(owning: try decodeDER(spki, as: "a public key") { libcrypto.d2i_PUBKEY(nil, $0, $1) })
    }

    /// Throws for a point that is not on the curve. It is several milliseconds quicker than OpenSSL's first decoder.
    convenience init(curve name: String, point: [UInt8]) throws(CryptoError) {
        let context = try required(libcrypto.EVP_PKEY_CTX_new_from_name(nil, "EC", nil), to: "read a public key")
        defer { libcrypto.EVP_PKEY_CTX_free(context) }
        var key: OpaquePointer?
        if libcrypto.EVP_PKEY_paramgen_init(context) == 1, libcrypto.EVP_PKEY_CTX_set_group_name(context, name) == 1 {
            _ = libcrypto.EVP_PKEY_paramgen(context, &key)
        }
        self.init(owning: try required(key, to: "read a public key"))
        try succeed(libcrypto.EVP_PKEY_set1_encoded_public_key(pointer, point, point.count), to: "read a public key")
    }

    deinit { libcrypto.EVP_PKEY_free(pointer) }

    package var spki: [UInt8] { get throws(CryptoError) { try encodeDER { libcrypto.i2d_PUBKEY(pointer, $0) } } }

    package var isRSA: Bool { libcrypto.EVP_PKEY_is_a(pointer, "RSA") == 1 }
    package var isEC: Bool { libcrypto.EVP_PKEY_is_a(pointer, "EC") == 1 }

    /// The size of the modulus, or of the curve's order.
    package var byteCount: Int { (Int(libcrypto.EVP_PKEY_get_bits(pointer)) + 7) / 8 }

    /// An EC or DH key as an element of its group.
    package func groupElement() throws(CryptoError) -> (group: any Group, element: [UInt8]) {
        guard isEC else { return (try PrimeGroup(of: self), try number("pub").bytes()) }
        let curve = try EllipticCurve(of: pointer)
        let width = curve.prime.byteCount
        return (curve, try [4] + number("qx").bytes(width: width) + number("qy").bytes(width: width))
    }

    /// Checks an ECDSA signature of a digest, be it DER or r and s side by side.
    package func verifies(_ signature: [UInt8], ofDigest digest: [UInt8]) -> Bool {
        let context = libcrypto.EVP_PKEY_CTX_new(pointer, nil)
        defer { libcrypto.EVP_PKEY_CTX_free(context) }
        guard isEC, verdict(libcrypto.EVP_PKEY_verify_init(context)) else { return false }
        return [ECDSASignature.der(fromBER: signature) ?? signature, ECDSASignature.der(fromRaw: signature)].contains {
            (der: [UInt8]) in
            verdict(libcrypto.EVP_PKEY_verify(context, der, der.count, digest, digest.count))
        }
    }

    /// The bare RSA operation, for ISO 9796-2: the result, and the modulus less the result.
    package func recover(_ signature: [UInt8]) throws(CryptoError) -> [[UInt8]] {
        let modulus = try number("n")
        guard modulus.bitCount <= 16_384, try number("e") < modulus else { throw CryptoError("use this RSA key") }
        let value = try BigNumber(signature).power(number("e"), mod: modulus)
        return [value.bytes(), try (modulus - value).bytes()]
    }

    func number(_ name: String) throws(CryptoError) -> BigNumber {
        var number: OpaquePointer?
        _ = libcrypto.EVP_PKEY_get_bn_param(pointer, name, &number)
        return try BigNumber(owning: number)
    }
}
