import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// What each of the card's three keys is for.
package enum KeyRole: String, CaseIterable, Sendable, CustomStringConvertible {
    case sign, decrypt, authenticate

    package var description: String { rawValue }

    /// Its place among the card's attributes, fingerprints and touch settings.
    var index: Int { Self.allCases.prefix { $0 != self }.count }

    /// The CRT that names the key in a command (OpenPGP card 3.4, 7.2.14).
    var controlReferenceTemplate: [UInt8] { [[0xB6, 0xB8, 0xA4][index], 0] }
}

/// Application Related Data, DO 6E (OpenPGP card 3.4, 4.4.1).
package struct ApplicationData {
    package struct KeySlot {
        /// Nil for one that cardpipe cannot use.
        let algorithm: RawPublicKey.Algorithm?
        package let algorithmName: String
        /// Zeros if nobody has set it.
        package let fingerprint: [UInt8]
        /// From the User Interaction Flag, DOs D6 to D8 (4.4.3.6). Nil if it is not in this object.
        let touch: CardCommand.Touch?
    }

    private static let curves: [(oid: [UInt8], algorithm: RawPublicKey.Algorithm)] = [
        (Hex.literal("2A8648CE3D030107"), .p256), (Hex.literal("2B81040022"), .p384),
        (Hex.literal("2B06010401DA470F01"), .ed25519), (Hex.literal("2B060104019755010501"), .x25519),
    ]

    /// The full AID, with the version, the maker and the serial number (4.2.1).
    let aid: [UInt8]
    /// From the Extended Capabilities, DO C0 (4.4.3.7).
    let announcesKDF: Bool
    /// A Nitrokey Pro takes only extended APDUs, a YubiKey 4 only chains, and a YubiKey 5 both.
    let apduLength: Applet.Length
    /// From the General Feature Management DO, 7F74 (4.1.3.2).
    let hasButton: Bool
    let pwStatus: PWStatus
    private let slots: [KeySlot]

    package init(parsing answer: [UInt8]) throws {
        let objects = try Self.unwrap(answer, depth: 2)
        guard let aid = objects[tag: 0x4F], aid.count == 16, let fingerprints = objects[tag: 0xC5],
            fingerprints.count >= 60
        else { throw MalformedBytes() }
        self.aid = aid
        announcesKDF = (objects[tag: 0xC0]?.first ?? 0) & 0x01 != 0
        let capabilities = ATR.cardCapabilities(inHistoricalBytes: objects[tag: 0x5F52] ?? []) ?? []
        apduLength =
            switch (capabilities.dropFirst(2).first ?? 0) & 0xC0 {
            case 0x40: .extended
            case 0xC0: .preferablyExtended
            default: .chained
            }
        hasButton = (objects[tag: 0x7F74]?.last ?? 0) & 0x20 != 0
        pwStatus = try PWStatus(parsing: objects[tag: 0xC4] ?? [])
        slots = try KeyRole.allCases.map { role in
            let (algorithm, name) = try Self.algorithm(objects[tag: 0xC1 + role.index] ?? [])
            return KeySlot(
                algorithm: algorithm, algorithmName: name, fingerprint: fingerprints.pieces(of: 20)[role.index],
                touch: objects[tag: 0xD6 + role.index]?.first.map(Self.touch))
        }
    }

    /// As gpg shows it.
    package var serialNumber: String { aid[10..<14].hex }
    package var version: String { "\(String(aid[6], radix: 16)).\(String(aid[7], radix: 16))" }
    /// VERIFY with P1 = FF is not in the older specifications.
    var canLogOut: Bool { !aid[6...7].lexicographicallyPrecedes([3, 1]) }

    /// A Gnuk has its own maker's number, or else a random serial number and version 2.0.
    var model: KeyModel? {
        let maker = aid[8...9].hex
        return maker == "F517" || (maker == "FFFE" && version == "2.0") ? KeyModel(.gnuk) : nil
    }

    package subscript(role: KeyRole) -> KeySlot { slots[role.index] }

    /// Flattens the constructed DOs 6E and 73. Cards leave either out, or leave it empty with its content after it.
    private static func unwrap(_ bytes: [UInt8], depth: Int) throws -> [TLV] {
        try TLV.list(bytes).flatMap { object in
            depth > 0 && [0x6E, 0x73].contains(object.tag) ? try unwrap(object.value, depth: depth - 1) : [object]
        }
    }

    /// Reads Algorithm Attributes, DOs C1 to C3 (4.4.3.9). A curve goes by its OID, since a YubiKey 5.4.3 lists X25519 under the number of EdDSA.
    private static func algorithm(_ attributes: [UInt8]) throws -> (RawPublicKey.Algorithm?, name: String) {
        var reader = ByteReader(attributes)
        let isRSA = try reader.byte() == 0x01
        let oid = attributes.dropFirst()
        let algorithm =
            isRSA ? .rsa(bits: try reader.integer(bytes: 2)) : curves.first { oid.starts(with: $0.oid) }?.algorithm
        return (algorithm, algorithm?.description ?? UnsupportedKeyKind.name(ofOID: oid) ?? "unknown")
    }

    static func touch(mode: UInt8) -> CardCommand.Touch {
        switch mode {
        case 0: .never
        case 1, 2: .certain
        default: .possible
        }
    }
}

/// PW Status Bytes, DO C4 (OpenPGP card 3.4, 4.4.1). PW1 is the user's PIN.
struct PWStatus {
    let isGoodForOneSignature: Bool
    let maxPW1Length: Int
    let triesLeft: Int

    init(parsing bytes: [UInt8]) throws(MalformedBytes) {
        guard bytes.count >= 7 else { throw MalformedBytes() }
        isGoodForOneSignature = bytes[0] == 0
        maxPW1Length = Int(bytes[1] & 0x7F)
        triesLeft = Int(bytes[4])
    }
}
