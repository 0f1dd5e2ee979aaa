import Bytes
import COpenSSL

/// A point of P-256 that is known to be on the curve.
package struct P256PublicKey: Hashable, Sendable {
    private static let spkiHeader = Hex.literal("3059301306072A8648CE3D020106082A8648CE3D030107034200")

    /// Uncompressed: 04, x and y.
    package let point: [UInt8]

    package init(point: [UInt8]) throws(CryptoError) {
        guard point.count == 65, point[0] == 4 else { throw CryptoError("read a point") }
        self.point = point
        _ = try key
    }

    package init(_ key: PublicKey) throws(CryptoError) {
        let spki = try key.spki
        // A key may spell its curve out, or compress its point.
        try self.init(
            point: spki.count == 91 && spki.starts(with: Self.spkiHeader) ? spki.suffix(65) : key.groupElement().element
        )
    }

    package var pem: PEM { PEM("PUBLIC KEY", Self.spkiHeader + point) }
    package var key: PublicKey { get throws(CryptoError) { try PublicKey(spki: pem.bytes) } }
}

extension PrivateKey {
    package static func p256() throws(CryptoError) -> PrivateKey {
        try generate("EC") { libcrypto.EVP_PKEY_CTX_set_group_name($0, "P-256") }
    }

    package var der: [UInt8] { get throws(CryptoError) { try encodeDER { libcrypto.i2d_PrivateKey(pointer, $0) } } }

    package func agree(with peer: P256PublicKey) throws(CryptoError) -> [UInt8] { try agree(with: peer.key) }
}
