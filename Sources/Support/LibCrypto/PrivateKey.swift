import Bytes
import COpenSSL

/// An RSA, EC or 25519 private key.
package final class PrivateKey {
    /// libcrypto keeps both halves in one object.
    package let publicKey: PublicKey

    var pointer: OpaquePointer { publicKey.pointer }

    /// Where its operations run, if not in the default provider.
    private let library: OpaquePointer?
    private let query: String?

    init(owning pointer: OpaquePointer, in library: OpaquePointer? = nil, query: String? = nil) {
        publicKey = PublicKey(owning: pointer)
        self.library = library
        self.query = query
    }

    /// From PKCS #8, or from the algorithm's own DER.
    package convenience init(der: [UInt8]) throws(CryptoError) {
        self.init(owning: try decodeDER(der, as: "a private key") { libcrypto.d2i_AutoPrivateKey(nil, $0, $1) })
    }

    /// With `spellsCurveOut`, its public key lists the curve's parameters in place of its name.
    package convenience init(curve name: String, scalar: [UInt8], spellsCurveOut: Bool = false) throws(CryptoError) {
        let curve = try encodeDER { libcrypto.i2d_ASN1_OBJECT(libcrypto.OBJ_nid2obj(libcrypto.OBJ_sn2nid(name)), $0) }
        try self.init(der: TLV.sequence(.integer(1), TLV(0x04, scalar), TLV(0xA0, curve)).encoded)
        guard spellsCurveOut else { return }
        try succeed(libcrypto.EVP_PKEY_set_utf8_string_param(pointer, "encoding", "explicit"), to: "spell a curve out")
    }

    package static func rsa(bits: Int) throws(CryptoError) -> PrivateKey {
        try generate("RSA") { libcrypto.EVP_PKEY_CTX_set_rsa_keygen_bits($0, Int32(clamping: bits)) }
    }

    package static func generate(_ algorithm: RawPublicKey.Algorithm) throws(CryptoError) -> PrivateKey {
        switch algorithm {
        case .rsa(let bits): try rsa(bits: bits)
        case .p256, .p384: try generate("EC") { libcrypto.EVP_PKEY_CTX_set_group_name($0, algorithm.description) }
        case .ed25519, .x25519: try generate(algorithm.description) { _ in 1 }
        }
    }

    static func generate(
        _ algorithm: String, in library: OpaquePointer? = nil, query: String? = nil,
        _ configure: (OpaquePointer) -> Int32
    ) throws(CryptoError) -> PrivateKey {
        let context = try required(
            libcrypto.EVP_PKEY_CTX_new_from_name(library, algorithm, query), to: "generate a key")
        defer { libcrypto.EVP_PKEY_CTX_free(context) }
        var key: OpaquePointer?
        if libcrypto.EVP_PKEY_keygen_init(context) == 1, configure(context) == 1 {
            _ = libcrypto.EVP_PKEY_generate(context, &key)
        }
        return PrivateKey(owning: try required(key, to: "generate a key"))
    }

    /// ECDSA in DER, or the bare RSA operation on a block of the modulus's size.
    package func sign(digest: [UInt8], of hash: Hash? = nil) throws(CryptoError) -> [UInt8] {
        let context = try operationContext(to: "sign")
        defer { libcrypto.EVP_PKEY_CTX_free(context) }
        try succeed(libcrypto.EVP_PKEY_sign_init(context), to: "sign")
        if let hash { try succeed(libcrypto.EVP_PKEY_CTX_set_signature_md(context, hash.algorithm), to: "sign") }
        if publicKey.isRSA { try succeed(libcrypto.EVP_PKEY_CTX_set_rsa_padding(context, RSA_NO_PADDING), to: "sign") }
        return try sizedOutput(to: "sign") { libcrypto.EVP_PKEY_sign(context, $0, $1, digest, digest.count) }
    }

    /// Ed25519, which takes the message itself.
    package func sign(message: [UInt8]) throws(CryptoError) -> [UInt8] {
        let context = try required(libcrypto.EVP_MD_CTX_new(), to: "sign")
        defer { libcrypto.EVP_MD_CTX_free(context) }
        try succeed(libcrypto.EVP_DigestSignInit(context, nil, nil, nil, pointer), to: "sign")
        return try sizedOutput(to: "sign") { libcrypto.EVP_DigestSign(context, $0, $1, message, message.count) }
    }

    /// ECDH, which gives the x coordinate of the shared point. The peer's point was checked when it was read.
    package func agree(with peer: PublicKey) throws(CryptoError) -> [UInt8] {
        let context = try operationContext(to: "agree on a key")
        defer { libcrypto.EVP_PKEY_CTX_free(context) }
        try succeed(libcrypto.EVP_PKEY_derive_init(context), to: "agree on a key")
        try withExtendedLifetime(peer) { peer throws(CryptoError) in
            try succeed(libcrypto.EVP_PKEY_derive_set_peer_ex(context, peer.pointer, 0), to: "agree on a key")
        }
        return try sizedOutput(to: "agree on a key") { libcrypto.EVP_PKEY_derive(context, $0, $1) }
    }

    /// The caller frees it.
    func operationContext(to operation: String) throws(CryptoError) -> OpaquePointer {
        try required(libcrypto.EVP_PKEY_CTX_new_from_pkey(library, pointer, query), to: operation)
    }
}
