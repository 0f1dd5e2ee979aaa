/// A MIFARE Classic, or a MIFARE Plus that acts as one.
struct ClassicChip {
    /// Taken for the commonest size.
    static let unknown = ClassicChip(name: nil, sectorCount: 16)

    let name: String?
    let sectorCount: Int

    var blockCount: Int { Sector(sectorCount - 1).trailer + 1 }
}

extension ClassicChip {
    init?(atrName: Int) {
        switch atrName {
        case 0x0001: self.init(name: "Classic1K", sectorCount: 16)
        case 0x0002: self.init(name: "Classic4K", sectorCount: 40)
        case 0x0026: self.init(name: "ClassicMini", sectorCount: 5)
        case 0x0036: self.init(name: "Plus2K", sectorCount: 32)
        case 0x0037: self.init(name: "Plus4K", sectorCount: 40)
        // Infineon's SLE 66R35, by the name that ACS's readers give it.
        case 0xFF88: self = .unknown
        default: return nil
        }
    }
}

/// The blocks that one key opens. The first 32 sectors have 4, and the rest 16.
struct Sector: Hashable {
    let number: Int

    init(_ number: Int) {
        self.number = number
    }

    init(containing block: Int) {
        number = block < 128 ? block / 4 : 32 + (block - 128) / 16
    }

    var firstBlock: Int { number < 32 ? number * 4 : 128 + (number - 32) * 16 }
    /// The last block, with the keys and the access bits.
    var trailer: Int { firstBlock + (number < 32 ? 3 : 15) }
    var holdsDirectory: Bool { number == 0 || number == 16 }
}

/// What a sector's last block says of the others.
struct Trailer {
    enum WriteAccess {
        case eitherKey, keyB, never
    }

    let bytes: [UInt8]

    /// In sector 0 it says whether there is a directory, and in an NDEF sector whether that is read-only.
    var generalByte: UInt8 { bytes[9] }

    /// Each access bit is stored twice, once inverted. A sector in which the two disagree is dead.
    var isConsistent: Bool {
        (bytes[6] ^ bytes[7] >> 4) & 0x0F == 0x0F && (bytes[6] >> 4 ^ bytes[8]) & 0x0F == 0x0F
            && (bytes[7] ^ bytes[8] >> 4) & 0x0F == 0x0F
    }

    /// An access of 1 or 2 in the general purpose byte marks a sector as another application's (NXP's AN1304).
    var isProprietary: Bool { [generalByte >> 2 & 3, generalByte & 3].contains { $0 == 1 || $0 == 2 } }

    func writeAccess(to block: Int) -> WriteAccess {
        let sector = Sector(containing: block)
        let group = (block - sector.firstBlock) / (sector.number < 32 ? 1 : 5)
        switch [bytes[7] >> 4, bytes[8], bytes[8] >> 4].map({ $0 >> group & 1 }) {
        case [0, 0, 0]: return .eitherKey
        case [0, 1, 1], [1, 0, 0], [1, 1, 0]: return .keyB
        default: return .never
        }
    }
}
