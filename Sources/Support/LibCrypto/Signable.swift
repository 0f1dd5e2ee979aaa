/// What a signature is of.
package enum Signable: Sendable {
    case message([UInt8])
    /// Stands for a message of any size.
    case digest([UInt8])

    /// A digest that is not of the hash which a key signs with.
    package struct UnfitDigest: Error {
        /// Nil for an Ed25519 key, which signs only a whole message.
        package let wanted: Hash?
    }

    package func digest(by hash: Hash) throws -> [UInt8] {
        switch self {
        case .message(let message): return try hash.digest(message)
        case .digest(let digest) where digest.count == hash.size: return digest
        case .digest: throw UnfitDigest(wanted: hash)
        }
    }

    /// What such a key works on: a digest, or for Ed25519 the message.
    package func input(for algorithm: RawPublicKey.Algorithm, rsaHash: Hash) throws -> [UInt8] {
        if let hash = algorithm.hash(ifRSA: rsaHash) { return try digest(by: hash) }
        guard case .message(let message) = self else { throw UnfitDigest(wanted: nil) }
        return message
    }
}
