import LibCrypto

/// A place where P-256 keys live. It hands out a blob for each, which is all that is stored.
package protocol KeyBackend: AnyObject {
    func createKey(pin: String?) throws -> (blob: [UInt8], publicKey: P256PublicKey)

    /// ECDSA, in DER.
    func sign(digest: [UInt8], blob: [UInt8], pin: String?) throws -> [UInt8]

    /// ECDH: the x coordinate of the shared point.
    func agree(with peer: P256PublicKey, blob: [UInt8], pin: String?) throws -> [UInt8]
}
