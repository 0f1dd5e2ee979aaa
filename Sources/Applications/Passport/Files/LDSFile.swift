import Bytes

/// The elementary files of the Logical Data Structure (LDS), and those beside it in the master file (Doc 9303-10).
public enum LDSFile: Hashable, Comparable, Sendable, CaseIterable {
    /// EF.ATR/INFO.
    case capabilities
    /// EF.CardAccess, which offers PACE.
    case cardAccess
    /// EF.CardSecurity, the signed form of that with the chip's key.
    case cardSecurity
    /// EF.COM, an unsigned list of the groups.
    case com
    /// EF.SOD, the Document Security Object.
    case sod
    /// DG1 to DG16.
    case dataGroup(Int)

    /// No file of a real document comes near this.
    package static let sizeLimit = 1 << 20
    package static let dataGroups = 1...16

    /// All but EF.ATR/INFO, which is no part of a document.
    public static let allCases = [.cardAccess, .cardSecurity, .com, .sod] + dataGroups.map(dataGroup)

    package var name: String {
        switch self {
        case .capabilities: "ATR/INFO"
        case .cardAccess: "CardAccess"
        case .cardSecurity: "CardSecurity"
        case .com: "COM"
        case .sod: "SOD"
        case .dataGroup(let number): "DG\(number)"
        }
    }

    /// Its file identifier, whose low byte is the short EF identifier (SFI).
    package var id: Int {
        switch self {
        case .capabilities: 0x2F01
        case .cardAccess: 0x011C
        case .cardSecurity, .sod: 0x011D
        case .com: 0x011E
        case .dataGroup(let number): 0x0100 + number
        }
    }

    /// Whether it lies in the master file (MF), and not in the eMRTD application.
    package var isInMasterFile: Bool { self < .com }

    /// The tag of the file's one data object (Doc 9303-10, 4.6 and 4.7).
    package var tag: Int {
        switch self {
        case .capabilities: 0x47
        case .cardAccess: 0x31
        case .cardSecurity: 0x30
        case .com: 0x60
        case .sod: 0x77
        case .dataGroup(2): 0x75
        case .dataGroup(4): 0x76
        case .dataGroup(let number): 0x60 + number
        }
    }

    /// The file's one object.
    package func content(of bytes: [UInt8]) throws(MalformedBytes) -> TLV {
        var reader = ByteReader(bytes)
        return try TLV(from: &reader).expecting(tag)
    }
}

/// A document's files, each with its bytes.
public typealias LDSFiles = [LDSFile: [UInt8]]

extension OID {
    package static let bsi: OID = [0, 4, 0, 127, 0, 7]
    package static let icao: OID = [2, 23, 136, 1, 1]
}
