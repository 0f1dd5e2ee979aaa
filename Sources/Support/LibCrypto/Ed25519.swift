import Bytes
import COpenSSL

/// An Ed25519 private key (RFC 8032).
package final class Ed25519Key {
    private let key: PrivateKey

    package init(secret: [UInt8]) throws(CryptoError) {
        let pointer = libcrypto.EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nil, secret, secret.count)
        key = PrivateKey(owning: try required(pointer, to: "load an Ed25519 key"))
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

    package func publicKey() throws(CryptoError) -> [UInt8] {
        try sizedOutput(to: "export a public key") { libcrypto.EVP_PKEY_get_raw_public_key(key.pointer, $0, $1) }
    }

    package func sign(_ message: [UInt8]) throws(CryptoError) -> [UInt8] { try key.sign(message: message) }
}
