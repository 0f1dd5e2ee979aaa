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
        func distinguished(_ name: String) -> TLV {
            .sequence(TLV(0x31, containing: [.sequence(.oid([2, 5, 4, 3]), TLV(0x0C, Array(name.utf8)))]))
        }
        let ecdsaWithSHA256 = TLV.sequence(.oid([1, 2, 840, 10045, 4, 3, 2]))
        let spki = subjectKey.pem.bytes
        let body = TLV.sequence(
            TLV(0xA0, containing: [.integer(2)]), .unsignedInteger(Array(try Hash.sha256.digest(spki).prefix(8))),
            ecdsaWithSHA256, distinguished(name),
            .sequence(TLV(0x17, Array("200101000000Z".utf8)), TLV(0x18, Array("20991231235959Z".utf8))),
            distinguished(subject), try TLV(parsing: spki),
            extensions.isEmpty ? nil : TLV(0xA3, containing: [TLV(0x30, containing: extensions)]))
        let signature = try key.operate(on: Hash.sha256.digest(body.encoded))
        return TLV.sequence(body, ecdsaWithSHA256, TLV(0x03, [0] + signature)).encoded
    }
}

extension CardKey {
    /// A key that is the same in every process.
    init(_ algorithm: RawPublicKey.Algorithm, derivedFrom label: String) throws {
        try self.init(
            algorithm, scalar: Hash.sha256.digest(Array("cardpipe security key \(label)".utf8)), isImported: false)
    }
}
