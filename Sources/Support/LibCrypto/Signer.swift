import Bytes

/// A private key that is within reach, wherever it lives. It gets its PIN by itself, when it needs one.
package protocol Signer {
    /// It needs no PIN.
    func describe() throws -> KeyFacts

    /// RSA has the padding of PKCS #1 v1.5.
    func sign(_ signable: Signable, rsaHash: Hash) throws -> Signature

    /// Its public half, at less cost than `describe`. Throws unless it can agree on keys.
    func agreementKey() throws -> RawPublicKey

    /// ECDH: the x coordinate of the shared point. `peer` is on the curve of `agreementKey`.
    func agree(with peer: RawPublicKey) throws -> [UInt8]
}

/// All that can be known of a key without using it.
package struct KeyFacts: Sendable {
    package let publicKey: RawPublicKey
    /// Of the card that holds it, if that has one.
    package let serialNumber: String?
    package let needsPIN: Bool
    /// Nil if that cannot be known, or there is nothing to touch.
    package let needsTouch: Bool?
    /// Whether its card lets it, whatever its algorithm could do.
    package var maySign = true
    package var mayDecrypt = true

    package init(_ publicKey: RawPublicKey, serialNumber: String? = nil, needsPIN: Bool, needsTouch: Bool? = nil) {
        self.publicKey = publicKey
        self.serialNumber = serialNumber
        self.needsPIN = needsPIN
        self.needsTouch = needsTouch
    }
}

package struct Signature: Sendable {
    package let algorithm: RawPublicKey.Algorithm
    /// For ECDSA, r and s side by side, each as wide as a coordinate.
    package let raw: [UInt8]

    package init(_ algorithm: RawPublicKey.Algorithm, raw: [UInt8]) {
        self.algorithm = algorithm
        self.raw = raw
    }

    package init(_ algorithm: RawPublicKey.Algorithm, der: [UInt8]) throws {
        self.init(
            algorithm, raw: algorithm.isECDSA ? try ECDSASignature.raw(fromDER: der, width: algorithm.byteCount) : der)
    }

    /// As X.509 has it, which differs from `raw` for ECDSA alone.
    package var der: [UInt8] { algorithm.isECDSA ? ECDSASignature.der(fromRaw: raw) : raw }
}
