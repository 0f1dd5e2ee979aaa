import COpenSSL

/// A block cipher with its key, over whole blocks and without padding.
package struct BlockCipher {
    private let name: String
    private let key: [UInt8]
    package let blockSize: Int

    package static func aes(key: [UInt8]) -> Self { Self(name: "AES-\(key.count * 8)-CBC", key: key, blockSize: 16) }

    /// With the same half twice, this is single DES, which OpenSSL 3 otherwise keeps in its legacy provider.
    package static func twoKeyTripleDES(key: [UInt8]) -> Self { Self(name: "DES-EDE-CBC", key: key, blockSize: 8) }

    package static func threeKeyTripleDES(key: [UInt8]) -> Self { Self(name: "DES-EDE3-CBC", key: key, blockSize: 8) }

    /// CBC. Without an IV it starts from zeros, which for one block is ECB.
    package func encrypt(_ plaintext: [UInt8], iv: [UInt8]? = nil) throws(CryptoError) -> [UInt8] {
        try run(plaintext, iv: iv, encrypts: true)
    }

    package func decrypt(_ ciphertext: [UInt8], iv: [UInt8]? = nil) throws(CryptoError) -> [UInt8] {
        try run(ciphertext, iv: iv, encrypts: false)
    }

    package func cmac(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        var mac = [UInt8](repeating: 0, count: blockSize)
        guard
            libcrypto.EVP_Q_mac(
                nil, "CMAC", nil, name, nil, key, key.count, message, message.count, &mac, blockSize, nil) != nil
        else { throw CryptoError("compute a CMAC") }
        return mac
    }

    private func run(_ input: [UInt8], iv: [UInt8]?, encrypts: Bool) throws(CryptoError) -> [UInt8] {
        let cipher = libcrypto.EVP_CIPHER_fetch(nil, name, nil)
        defer { libcrypto.EVP_CIPHER_free(cipher) }
        let context = libcrypto.EVP_CIPHER_CTX_new()
        defer { libcrypto.EVP_CIPHER_CTX_free(context) }
        let iv = iv ?? [UInt8](repeating: 0, count: blockSize)
        var output = [UInt8](repeating: 0, count: input.count + blockSize)
        var written: Int32 = 0
        guard cipher != nil, context != nil, libcrypto.EVP_CIPHER_get_key_length(cipher) == key.count,
            iv.count == blockSize,
            libcrypto.EVP_CipherInit_ex(context, cipher, nil, key, iv, encrypts ? 1 : 0) == 1,
            libcrypto.EVP_CIPHER_CTX_set_padding(context, 0) == 1,
            libcrypto.EVP_CipherUpdate(context, &output, &written, input, Int32(clamping: input.count)) == 1,
            written == input.count
        else { throw CryptoError("run \(name)") }
        output.removeLast(blockSize)
        return output
    }
}
