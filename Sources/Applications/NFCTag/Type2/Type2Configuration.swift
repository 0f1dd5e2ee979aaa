/// The first two configuration pages of an NTAG21x or an Ultralight EV1.
struct Type2Configuration {
    /// The password's page, counted from the first of these.
    static let passwordOffset = 2

    private static let protectsReadingBit: UInt8 = 0x80
    private static let frozenBit: UInt8 = 0x40
    private static let attemptLimitBits: UInt8 = 0x07

    var first: [UInt8]
    var second: [UInt8]

    static func limitsAttempts(secondPage: [UInt8]) -> Bool { secondPage[0] & attemptLimitBits != 0 }

    /// AUTH0. Beyond the last page, it means that there is no protection.
    var firstProtectedPage: Int {
        get { Int(first[3]) }
        set { first[3] = UInt8(newValue) }
    }

    var protectsReading: Bool { second[0] & Self.protectsReadingBit != 0 }

    var isFrozen: Bool { second[0] & Self.frozenBit != 0 }

    /// Whether these can be such pages. In their place, an Ultralight C has a counter and zeros.
    var isPlausible: Bool { first[3] != 0 || second[1] == 0x05 }

    /// The pages that an NTAG shows its UID or its counter in, as text, in place of what they hold.
    var mirroredPages: Range<Int> {
        let length = [0, 14, 6, 21][Int(first[0] >> 6)]
        let page = Int(first[2])
        guard length > 0, page >= Type2Chip.firstDataPage else { return 0..<0 }
        return page..<page + (Int(first[0] >> 4 & 0x03) + length + 3) / 4
    }

    /// CFGLCK, which counts from the next activation on (NTAG21x data sheet, 8.5.7).
    mutating func freeze() { second[0] |= Self.frozenBit }

    /// Also lifts a limit on wrong passwords, at which a tag would lock for good.
    mutating func setProtection(ofReading protectsReading: Bool) {
        second[0] &= ~(Self.protectsReadingBit | Self.attemptLimitBits)
        if protectsReading { second[0] |= Self.protectsReadingBit }
    }
}
