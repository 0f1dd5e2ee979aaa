import Bytes
import SmartCard

/// The tags that can be simulated, as their data sheets describe them.
package enum TagModel: String, CaseIterable, Sendable {
    case ntag215 = "NTAG215"
    case ntag213 = "NTAG213"
    case ntag216 = "NTAG216"
    case ultralight = "Ultralight"
    case ultralightC = "UltralightC"
    case ev1With48 = "UltralightEV1-48"
    case ev1With128 = "UltralightEV1-128"
    case classic1K = "Classic1K"
    case classic4K = "Classic4K"
    case classicMini = "ClassicMini"
    case desfire = "DESFire"
    case ntag424 = "NTAG424DNA"
    case type5 = "Type5"

    enum Family {
        case pages(PageTag.Sheet)
        case sectors(count: Int)
        case files(container: [UInt8])
        case vicinity
    }

    var family: Family {
        switch self {
        case .ntag213:
            .pages(.init(45, version: "0004040201000F03", locks: (40, 2), written: "E1101200 0103A00C 340300FE"))
        case .ntag215: .pages(.init(135, version: "0004040201001103", locks: (130, 16), written: "E1103E00 0300FE00"))
        case .ntag216: .pages(.init(231, version: "0004040201001303", locks: (226, 16), written: "E1106D00 0300FE00"))
        case .ultralight: .pages(.init(16, written: "00000000 FFFFFFFF"))
        case .ultralightC: .pages(.init(48, locks: (40, 4), written: "00000000 02000010 00060110 11FF0000"))
        case .ev1With48: .pages(.init(20, version: "0004030101000B03"))
        case .ev1With128: .pages(.init(41, version: "0004030101000E03", locks: (36, 2)))
        case .classic1K: .sectors(count: 16)
        case .classic4K: .sectors(count: 40)
        case .classicMini: .sectors(count: 5)
        case .desfire: .files(container: Hex.literal("000F 20 003B 0034 0406 E104 0800 00 00"))
        case .ntag424: .files(container: Hex.literal("0017 20 0100 00FF 0406 E104 0100 00 00 0506 E105 0080 82 83"))
        case .type5: .vicinity
        }
    }

    package var atr: ATR {
        switch family {
        case .pages: ATR(storageStandard: 0x03, name: 0x0003)
        case .sectors(let count): ATR(storageStandard: 0x03, name: [5: 0x0026, 16: 0x0001][count] ?? 0x0002)
        case .files: .simulated
        case .vicinity: ATR(storageStandard: 0x0B, name: 0x0014)
        }
    }
}
