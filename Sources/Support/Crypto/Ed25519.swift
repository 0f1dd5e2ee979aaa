import Bytes
import COpenSSL

/// An Ed25519 private key (RFC 8032).
package final class Ed25519Key {
    private let key: OpaquePointer

    package init(secret: [UInt8]) throws(CryptoError) {
        guard let key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nil, secret, secret.count) else {
            throw CryptoError("load an Ed25519 key")
        }
        self.key = key
    }

    /// The key that SLIP-0010 derives from `seed`. Every index of the path is hardened, as Ed25519 demands.
    package convenience init(seed: [UInt8], path: [Int]) throws(CryptoError) {
        var node = try Hash.sha512.hmac(seed, key: Array("ed25519 seed".utf8))
        for index in path {
            let message = [0] + node.prefix(32) + (index | 1 << 31).bigEndianBytes(4)
            node = try Hash.sha512.hmac(message, key: node.suffix(32))
        }
        try self.init(secret: Array(node.prefix(32)))
    }

    deinit { EVP_PKEY_free(key) }

    package func publicKey() throws(CryptoError) -> [UInt8] {
        var size = 32
        var bytes = [UInt8](repeating: 0, count: size)
        guard EVP_PKEY_get_raw_public_key(key, &bytes, &size) == 1 else { throw CryptoError("export a public key") }
        return bytes
    }

    package func sign(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        let context = EVP_MD_CTX_new()
        defer { EVP_MD_CTX_free(context) }
        var size = 64
        var signature = [UInt8](repeating: 0, count: size)
        guard context != nil,
            EVP_DigestSignInit(context, nil, nil, nil, key) == 1,
            EVP_DigestSign(context, &signature, &size, message, message.count) == 1
        else { throw CryptoError("sign with Ed25519") }
        return signature
    }
}
