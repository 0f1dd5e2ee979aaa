import Bytes

/// The layout of one of NXP's Type 2 chips, from its data sheet.
struct Type2Chip: Equatable {
    /// The names that readers give these in an ATR. Every NTAG21x goes by the Ultralight's.
    static let atrNames = [0x0003, 0x003A, 0x003D]
    static let firstDataPage = 4
    /// Pages before this one are locked by the static bits in page 2, and the rest by the dynamic ones.
    static let firstDynamicPage = 16

    static let ultralight = Self(name: "Ultralight", pageCount: 16, endOfData: 16, sizeCode: 0x06)
    static let ultralightC = Self(name: "UltralightC", pageCount: 48, endOfData: 40, sizeCode: 0x12, pagesPerLockBit: 4)
    static let ev1With48 = Self(
        name: "UltralightEV1-48", pageCount: 20, endOfData: 16, sizeCode: 0x06, configurationPage: 16)
    static let ev1With128 = Self(
        name: "UltralightEV1-128", pageCount: 41, endOfData: 36, sizeCode: 0x10, pagesPerLockBit: 2,
        configurationPage: 37)
    static let ntag213 = Self(
        name: "NTAG213", pageCount: 45, endOfData: 40, sizeCode: 0x12, pagesPerLockBit: 2, configurationPage: 41)
    static let ntag215 = Self(
        name: "NTAG215", pageCount: 135, endOfData: 130, sizeCode: 0x3E, pagesPerLockBit: 16, configurationPage: 131)
    static let ntag216 = Self(
        name: "NTAG216", pageCount: 231, endOfData: 226, sizeCode: 0x6D, pagesPerLockBit: 16, configurationPage: 227)
    /// One chip for each size of data, the smallest first.
    static let bySize = [ultralight, ev1With128, ntag213, ntag215, ntag216]

    let name: String
    let pageCount: Int
    /// The page after the last that holds data. It has the dynamic lock bits, if there are any.
    let endOfData: Int
    /// The size of the data area in a capability container, in units of 8 bytes.
    let sizeCode: UInt8
    var pagesPerLockBit: Int?
    /// The first of four, if the chip has a password.
    var configurationPage: Int?

    /// By the answer to GET_VERSION, whose fourth byte only tells the antenna's capacitance.
    static func named(by version: [UInt8]) -> Self? {
        switch (version.prefix(3).hex, version.suffix(4).hex) {
        case ("000403", "01000B03"): ev1With48
        case ("000403", "01000E03"): ev1With128
        case ("000404", "01000F03"): ntag213
        case ("000404", "01001103"): ntag215
        case ("000404", "01001303"): ntag216
        default: nil
        }
    }

    var hasFastRead: Bool { configurationPage != nil }

    /// The dynamic bit that locks a page, counted from the lowest.
    func lockBit(of page: Int) -> Int? {
        guard let pagesPerLockBit, (Self.firstDynamicPage..<endOfData).contains(page) else { return nil }
        let group = (page - Self.firstDynamicPage) / pagesPerLockBit
        // In an Ultralight C, each three are preceded by the bit that freezes them.
        return self == .ultralightC ? group + group / 3 + 1 : group
    }

    /// The dynamic lock page that locks all data, and freezes that.
    var allLocks: [UInt8]? {
        guard let highest = lockBit(of: endOfData - 1) else { return nil }
        let locks = 1 << (highest + 1) - 1
        // An Ultralight C has no CFGLCK. These bits lock AUTH0, AUTH1 and its key instead.
        guard self != .ultralightC else { return [UInt8(locks), 0xE0, 0, 0] }
        let freezes = 1 << (highest / 2 + 1) - 1
        return (freezes << 16 | locks).bigEndianBytes(4).reversed()
    }
}
