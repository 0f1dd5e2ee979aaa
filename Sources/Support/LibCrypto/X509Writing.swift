import Bytes

/// Writes the signed structures of X.509, for keys that libcrypto cannot reach itself.
package enum X509Writing {
    /// A certificate in DER (RFC 5280, 4.1) that is good from 2020 to 2099, signed with ECDSA by a P-256 key.
    package static func certificate(
        of key: RawPublicKey, subject: DistinguishedName, issuer: DistinguishedName, extensions: [TLV] = [],
        signDigest: ([UInt8]) throws -> [UInt8]
    ) throws -> [UInt8] {
        let spki = key.pem.bytes
        let algorithm = signatureAlgorithm(of: .p256)
        let body = TLV.sequence(
            TLV(0xA0, containing: [.integer(2)]), .unsignedInteger(Array(try Hash.sha256.digest(spki).prefix(8))),
            algorithm, issuer.encoded,
            .sequence(TLV(0x17, Array("200101000000Z".utf8)), TLV(0x18, Array("20991231235959Z".utf8))),
            subject.encoded, try TLV(parsing: spki),
            extensions.isEmpty ? nil : TLV(0xA3, containing: [TLV(0x30, containing: extensions)]))
        return TLV.sequence(body, algorithm, TLV(0x03, [0] + (try signDigest(Hash.sha256.digest(body.encoded)))))
            .encoded
    }

    /// A PKCS #10 certificate request (RFC 2986).
    package static func request(for subject: DistinguishedName, by signer: any Signer) throws -> PEM {
        let key = try signer.describe().publicKey
        let noAttributes = TLV(0xA0, [])
        let body = TLV.sequence(.integer(0), subject.encoded, try TLV(parsing: key.pem.bytes), noAttributes)
        let signature = try signer.sign(.message(body.encoded), rsaHash: .sha256)
        let request = TLV.sequence(body, signatureAlgorithm(of: key.algorithm), TLV(0x03, [0] + signature.der))
        return PEM("CERTIFICATE REQUEST", request.encoded)
    }

    private static func signatureAlgorithm(of algorithm: RawPublicKey.Algorithm) -> TLV {
        switch algorithm {
        case .p256: .sequence(.oid([1, 2, 840, 10045, 4, 3, 2]))
        case .p384: .sequence(.oid([1, 2, 840, 10045, 4, 3, 3]))
        case .rsa: .sequence(.oid([1, 2, 840, 113_549, 1, 1, 11]), TLV(0x05, []))
        case .ed25519, .x25519: algorithm.identifier
        }
    }
}
