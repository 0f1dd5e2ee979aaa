import Bytes
import LibCrypto

/// One message of HPKE in base mode (RFC 9180), with DHKEM(P-256, HKDF-SHA256), HKDF-SHA256 and ChaCha20Poly1305.
///
/// It starts from the result of ECDH, since the private key may be on a card.
package struct HPKE {
    private static let kemSuite = Array("KEM".utf8) + [0x00, 0x10]
    private static let suite = Array("HPKE".utf8) + [0x00, 0x10, 0x00, 0x01, 0x00, 0x03]
    private static let version = Array("HPKE-v1".utf8)

    private let key: [UInt8]
    private let baseNonce: [UInt8]

    /// Both points are uncompressed. This is ExtractAndExpand (4.1), and then KeySchedule (5.1).
    package init(agreed dh: [UInt8], encapsulatedKey: [UInt8], recipient: [UInt8], info: [UInt8]) throws {
        let prk = try Self.labeledExtract(Self.kemSuite, salt: [], "eae_prk", dh)
        let sharedSecret = try Self.labeledExpand(Self.kemSuite, prk, "shared_secret", encapsulatedKey + recipient, 32)

        let baseMode: [UInt8] = [0]
        let pskIDHash = try Self.labeledExtract(Self.suite, salt: [], "psk_id_hash", [])
        let infoHash = try Self.labeledExtract(Self.suite, salt: [], "info_hash", info)
        let context = baseMode + pskIDHash + infoHash
        let secret = try Self.labeledExtract(Self.suite, salt: sharedSecret, "secret", [])
        key = try Self.labeledExpand(Self.suite, secret, "key", context, 32)
        baseNonce = try Self.labeledExpand(Self.suite, secret, "base_nonce", context, 12)
    }

    package func seal(_ plaintext: [UInt8]) throws -> [UInt8] {
        try AEAD.chaCha20Poly1305.seal(plaintext, key: key, nonce: baseNonce)
    }

    /// Nil unless the tag is right.
    package func open(_ sealed: [UInt8]) throws -> [UInt8]? {
        try AEAD.chaCha20Poly1305.open(sealed, key: key, nonce: baseNonce)
    }

    private static func labeledExtract(_ suite: [UInt8], salt: [UInt8], _ label: String, _ ikm: [UInt8]) throws
        -> [UInt8]
    {
        try KeyDerivation.hkdfExtract(Array([version, suite, Array(label.utf8), ikm].joined()), salt: salt)
    }

    private static func labeledExpand(_ suite: [UInt8], _ prk: [UInt8], _ label: String, _ info: [UInt8], _ size: Int)
        throws -> [UInt8]
    {
        let labeled = [size.bigEndianBytes(2), version, suite, Array(label.utf8), info]
        return try KeyDerivation.hkdfExpand(prk, info: Array(labeled.joined()), size: size)
    }
}
