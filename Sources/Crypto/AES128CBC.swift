import COpenSSL

/// AES-128 in CBC mode over whole blocks, without padding.
package struct AES128CBC {
    private static let blockSize = 16

    private let key: [UInt8]
    private let iv: [UInt8]

    package init(key: [UInt8], iv: [UInt8]) throws(CryptoError) {
        guard key.count == 16, iv.count == Self.blockSize else { throw CryptoError("use this AES key or IV size") }
        self.key = key
        self.iv = iv
    }

    package func encrypt(_ plaintext: [UInt8]) throws(CryptoError) -> [UInt8] { try run(plaintext, encrypts: true) }
    package func decrypt(_ ciphertext: [UInt8]) throws(CryptoError) -> [UInt8] { try run(ciphertext, encrypts: false) }

    private func run(_ input: [UInt8], encrypts: Bool) throws(CryptoError) -> [UInt8] {
        let context = EVP_CIPHER_CTX_new()
        defer { EVP_CIPHER_CTX_free(context) }
        var output = [UInt8](repeating: 0, count: input.count + Self.blockSize)
        var written: Int32 = 0
        guard context != nil,
            EVP_CipherInit_ex(context, EVP_aes_128_cbc(), nil, key, iv, encrypts ? 1 : 0) == 1,
            EVP_CIPHER_CTX_set_padding(context, 0) == 1,
            EVP_CipherUpdate(context, &output, &written, input, Int32(clamping: input.count)) == 1,
            written == input.count
        else { throw CryptoError("run AES-CBC") }
        return output.dropLast(Self.blockSize)
    }
}
