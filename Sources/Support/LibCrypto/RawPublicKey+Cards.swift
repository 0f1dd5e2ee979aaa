import Bytes

/// What PIV and OpenPGP cards have in common, from ISO 7816-8.
extension RawPublicKey {
    /// From the content of a public key template, 7F49.
    package init(_ algorithm: Algorithm, template: [UInt8]) throws {
        let parts = try TLV.list(template)
        if algorithm.isRSA {
            try self.init(modulus: parts[tag: 0x81] ?? [], exponent: parts[tag: 0x82] ?? [])
        } else {
            try self.init(algorithm, point: parts[tag: 0x86] ?? [])
        }
    }

    /// What a card is given to sign: the message itself for Ed25519, its digest for ECDSA, and a DigestInfo for RSA.
    package func signingInput(for signable: Signable, rsaHash: Hash) throws -> [UInt8] {
        let input = try signable.input(for: algorithm, rsaHash: rsaHash)
        return algorithm.isRSA
            ? TLV.sequence(.sequence(.oid(rsaHash.oid), TLV(0x05, [])), TLV(0x04, input)).encoded : input
    }

    /// A DigestInfo with the padding of PKCS #1 v1.5, for a card that does only the bare RSA operation.
    package func padded(_ digestInfo: [UInt8]) -> [UInt8] {
        [0, 1] + repeatElement(0xFF, count: max(8, algorithm.byteCount - digestInfo.count - 3)) + [0] + digestInfo
    }
}
