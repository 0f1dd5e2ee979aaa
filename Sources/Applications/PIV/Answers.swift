import Bytes
import LibCrypto
import SmartCard

/// What a card with Yubico's extensions tells of a slot, a PIN or its management key.
struct Metadata {
    let algorithmCode: UInt8?
    let pinPolicy: PINPolicy?
    let touchPolicy: TouchPolicy?
    let keyTemplate: [UInt8]?
    let isFactorySet: Bool?
    let triesLeft: Int?

    init(parsing answer: [UInt8]) throws {
        let parts = try TLV.list(answer)
        guard !parts.isEmpty else { throw MalformedBytes() }
        var policies = ByteReader(parts[tag: 0x02] ?? [0, 0])
        algorithmCode = parts[tag: 0x01]?.first
        pinPolicy = try PINPolicy(code: policies.byte())
        touchPolicy = try TouchPolicy(code: policies.byte())
        keyTemplate = parts[tag: 0x04]
        isFactorySet = parts[tag: 0x05].map { $0 != [0] }
        triesLeft = parts[tag: 0x06]?.last.map(Int.init)
    }
}

/// A key in a slot. Its policies are nil where the card does not tell them.
package struct SlotKey: Equatable, Sendable {
    package let publicKey: RawPublicKey
    package let pinPolicy: PINPolicy?
    package let touchPolicy: TouchPolicy?
}

extension SlotKey {
    /// Nil if the card tells the policies and nothing else, as PivApplet does of an empty slot.
    init?(_ metadata: Metadata, in slot: Slot) throws {
        guard metadata.algorithmCode != nil || metadata.keyTemplate != nil else { return nil }
        guard let code = metadata.algorithmCode, let template = metadata.keyTemplate else { throw MalformedBytes() }
        guard let algorithm = RawPublicKey.Algorithm(pivCode: code) else { throw CardError.unknownAlgorithm(in: slot) }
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
        guard case .plain(let der) = stored else {
            throw CardError(
                .unavailable,
                "The card tells the key in slot \(slot) only through a compressed certificate, which cardpipe does not "
                    + "unpack.")
        }
        guard let spki = try? Certificate(der: der).spki else {
            throw CardError(.corrupt, "The certificate in slot \(slot) is damaged, and nothing else tells its key.")
        }
        guard let key = try? RawPublicKey(spki: spki) else { throw CardError.unknownAlgorithm(in: slot) }
        self.init(publicKey: key, pinPolicy: nil, touchPolicy: nil)
    }
}

package enum StoredCertificate: Sendable {
    case plain([UInt8])
    case gzip([UInt8])

    /// From the content of a certificate's object.
    init(parsing object: [UInt8]) throws {
        guard let bytes = try TLV.list(object)[tag: 0x70] else { throw MalformedBytes() }
        // Cards differ in how they flag compression (OpenSC pull 323), and the bytes themselves leave no doubt.
        switch Array(bytes.prefix(2)) {
        case [0x1F, 0x8B]: self = .gzip(bytes)
        case [0x01, 0x00]:
            throw CardError(.unavailable, "The certificate is compressed in its issuer's own way, which is not gzip.")
        case let start where start.first == 0x30: self = .plain(bytes)
        default: throw MalformedBytes()
        }
    }
}

extension CardError {
    fileprivate static func unknownAlgorithm(in slot: Slot) -> Self {
        Self(.unavailable, "The key in slot \(slot) is none of RSA, P-256, P-384, Ed25519 and X25519.")
    }
}
