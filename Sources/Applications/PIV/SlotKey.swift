import Bytes
import LibCrypto
import SmartCard

/// A key in a slot. Its policies are nil where the card does not tell them.
package struct SlotKey: Equatable, Sendable {
    package let publicKey: RawPublicKey
    package let pinPolicy: PINPolicy?
    package let touchPolicy: TouchPolicy?
}

extension SlotKey {
    /// CanoKey's identifiers for the kinds that cardpipe cannot use.
    private static let otherKinds: [UInt8: String] = [0x15: "P-521", 0x53: "secp256k1", 0x54: "SM2"]

    /// Nil if the card tells the policies and nothing else, as PivApplet does of an empty slot.
    init?(_ metadata: Metadata, in slot: Slot) throws {
        guard metadata.algorithmCode != nil || metadata.keyTemplate != nil else { return nil }
        guard let code = metadata.algorithmCode, let template = metadata.keyTemplate else { throw MalformedBytes() }
        guard let algorithm = RawPublicKey.Algorithm(pivCode: code) else {
            throw CardError.unsupportedKey(Self.otherKinds[code], in: slot)
        }
        self.init(
            publicKey: try RawPublicKey(algorithm, template: template),
            pinPolicy: metadata.pinPolicy ?? slot.usualPINPolicy, touchPolicy: metadata.touchPolicy ?? .never)
    }

    /// Nil unless the bytes reach to the end of a known key.
    init?(startOfCertificateObject bytes: [UInt8]) {
        var reader = ByteReader(bytes)
        // The data object, its certificate, and in that Certificate and TBSCertificate (RFC 5280, 4.1).
        for tag in [0x53, 0x70, 0x30, 0x30] where (try? TLV.header(from: &reader).tag) != tag { return nil }
        var sequences: [TLV] = []
        while sequences.count < 5, let field = try? TLV(from: &reader) {
            if field.tag == 0x30 { sequences.append(field) }
        }
        // The signature's algorithm, the issuer, the validity and the subject come first.
        guard sequences.count == 5, let key = try? RawPublicKey(spki: sequences[4].encoded) else { return nil }
        self.init(publicKey: key, pinPolicy: nil, touchPolicy: nil)
    }

    init(_ stored: StoredCertificate, in slot: Slot) throws {
        let der = try stored.der.get()
        guard let spki = try? Certificate(der: der).spki else {
            throw CardError(.corrupt, "The certificate in slot \(slot) is damaged, and nothing else tells its key.")
        }
        guard let key = try? RawPublicKey(spki: spki) else {
            throw CardError.unsupportedKey(UnsupportedKeyKind.name(ofSPKI: spki), in: slot)
        }
        self.init(publicKey: key, pinPolicy: nil, touchPolicy: nil)
    }
}

extension CardError {
    fileprivate static func unsupportedKey(_ kind: String?, in slot: Slot) -> Self {
        Self(
            .unavailable,
            "The key in slot \(slot) is \(kind ?? "of an unknown kind"). cardpipe uses RSA, P-256, P-384, Ed25519 and X25519."
        )
    }
}
