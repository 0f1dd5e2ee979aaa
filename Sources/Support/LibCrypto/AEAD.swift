import COpenSSL

/// Authenticated encryption without associated data. The 16-byte tag follows the ciphertext.
package enum AEAD {
    case aes128GCM
    case chaCha20Poly1305

    package static let tagSize = 16

    package func seal(_ plaintext: [UInt8], key: [UInt8], nonce: [UInt8]) throws(CryptoError) -> [UInt8] {
        var tag = [UInt8](repeating: 0, count: Self.tagSize)
        return try required(run(plaintext, key: key, nonce: nonce, tag: &tag, encrypts: true), to: "encrypt") + tag
    }

    /// Nil, and nothing of the plaintext, unless the tag is right.
    package func open(_ sealed: [UInt8], key: [UInt8], nonce: [UInt8]) throws(CryptoError) -> [UInt8]? {
        guard sealed.count >= Self.tagSize else { return nil }
        var tag = Array(sealed.suffix(Self.tagSize))
        return try run(
            Array(sealed.prefix(sealed.count - Self.tagSize)), key: key, nonce: nonce, tag: &tag, encrypts: false)
    }

    private func run(_ input: [UInt8], key: [UInt8], nonce: [UInt8], tag: inout [UInt8], encrypts: Bool)
        throws(CryptoError) -> [UInt8]?
    {
        let cipher = self == .aes128GCM ? libcrypto.EVP_aes_128_gcm() : libcrypto.EVP_chacha20_poly1305()
        let context = try required(libcrypto.EVP_CIPHER_CTX_new(), to: "run a cipher")
        defer { libcrypto.EVP_CIPHER_CTX_free(context) }
        var output = [UInt8](repeating: 0, count: input.count + 1)
        var written: Int32 = 0
        var unused: UInt8 = 0
        guard libcrypto.EVP_CIPHER_get_key_length(cipher) == key.count,
            libcrypto.EVP_CipherInit_ex(context, cipher, nil, nil, nil, encrypts ? 1 : 0) == 1,
            libcrypto.EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, Int32(clamping: nonce.count), nil) == 1,
            libcrypto.EVP_CipherInit_ex(context, nil, nil, key, nonce, -1) == 1,
            encrypts || libcrypto.EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, Int32(Self.tagSize), &tag) == 1,
            input.isEmpty
                || libcrypto.EVP_CipherUpdate(context, &output, &written, input, Int32(clamping: input.count)) == 1
        else { throw CryptoError("run a cipher") }
        guard verdict(libcrypto.EVP_CipherFinal_ex(context, &unused, &written)),
            !encrypts
                || verdict(libcrypto.EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, Int32(Self.tagSize), &tag))
        else { return nil }
        output.removeLast()
        return output
    }
}
