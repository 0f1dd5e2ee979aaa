import Bytes
import LibCrypto

/// Active Authentication (Doc 9303-11, 6.1): the chip signs a challenge with the key of DG15.
package struct ActiveAuthentication {
    /// How an ISO 9796-2 signature names its hash.
    package static let trailers: [Hash: [UInt8]] = [
        .sha1: [0xBC], .sha224: [0x38, 0xCC], .sha256: [0x34, 0xCC], .sha384: [0x36, 0xCC], .sha512: [0x35, 0xCC],
    ]

    private let key: PublicKey
    private let hash: Hash?

    /// `hash` is what DG14 names for ECDSA. Without it, any will do.
    package init(dg15: [UInt8], hash: Hash?) throws {
        key = try PublicKey(spki: LDSFile.dataGroup(15).content(of: dg15).value)
        guard key.isRSA || key.isEC else { throw MalformedBytes() }
        self.hash = hash
    }

    /// The most that a signature can take.
    var signatureSize: Int { key.isRSA ? key.byteCount : 2 * key.byteCount + 9 }

    package func verifies(_ signature: [UInt8], of challenge: [UInt8]) throws -> Bool {
        guard key.isRSA else {
            return try (hash.map { [$0] } ?? Hash.allCases).contains {
                key.verifies(signature, ofDigest: try $0.digest(challenge))
            }
        }
        guard signature.count <= key.byteCount else { return false }
        // The block must fill the modulus: a short one could be forged for a small exponent.
        return try key.recover(signature).contains {
            try $0.count >= key.byteCount - 1 && Self.block($0, signs: challenge)
        }
    }

    /// Checks a recovered ISO 9796-2 block: 6A, the chip's own message, the hash of that and the challenge, a trailer.
    package static func block(_ block: [UInt8], signs challenge: [UInt8]) throws -> Bool {
        guard block.first == 0x6A,
            let (hash, trailer) = trailers.first(where: { block.suffix($0.value.count) == $0.value })
        else { return false }
        let body = block.dropFirst().dropLast(trailer.count)
        return try Array(body.suffix(hash.size)) == hash.digest(body.dropLast(hash.size) + challenge)
    }
}
