import Bytes
import LibCrypto

/// A name and a P-256 key that sign the virtual key's certificates.
struct Issuer {
    let name: String
    let key: CardKey

    /// The stand-in for Yubico. Its key is as public as this code.
    static var root: Issuer {
        get throws { Issuer(name: "cardpipe virtual attestation root", key: try CardKey(.p256, derivedFrom: "root")) }
    }

    /// Every virtual key attests with the same key, as a batch of real ones does.
    static var device: Issuer {
        get throws { Issuer(name: "cardpipe virtual PIV attestation", key: try CardKey(.p256, derivedFrom: "device")) }
    }

    static func authority(pathLength: Int) -> TLV {
        let constraints = TLV.sequence(TLV(0x01, [0xFF]), .integer(pathLength))
        return .sequence(.oid([2, 5, 29, 19]), TLV(0x01, [0xFF]), TLV(0x04, constraints.encoded))
    }

    static func yubicoExtension(_ number: Int, _ value: [UInt8]) -> TLV {
        .sequence(.oid([1, 3, 6, 1, 4, 1, 41482, 3, number]), TLV(0x04, value))
    }

    /// A certificate in DER that is good from 2020 to 2099.
    func certify(_ subjectKey: RawPublicKey, as subject: String, extensions: [TLV] = []) throws -> [UInt8] {
        try X509Writing.certificate(
            of: subjectKey, subject: DistinguishedName(commonName: subject),
            issuer: DistinguishedName(commonName: name), extensions: extensions, signDigest: key.operate)
    }
}

extension CardKey {
    /// A key that is the same in every process.
    init(_ algorithm: RawPublicKey.Algorithm, derivedFrom label: String) throws {
        try self.init(
            algorithm, scalar: Hash.sha256.digest(Array("cardpipe security key \(label)".utf8)), isImported: false)
    }
}
