import SmartCard

/// What a reader has shown of the commands that it can carry. It is kept until the reader is unplugged.
struct ReaderLimits {
    /// What its driver says. Nil until that is needed.
    var features: ReaderFeatures?
    private var hasCarriedExtended = false
    private var hasFailedOverExtended = false
    private var maxCarried = APDU.maxShortLength
    /// How often a command longer than any that it has carried has failed.
    private var failuresOverLength = 0

    private var claimsShortOnly: Bool { features?.maxAPDULength == APDU.maxShortLength }

    var carriesExtendedAPDUs: Bool { hasCarriedExtended || !(hasFailedOverExtended || claimsShortOnly) }

    /// Nil if it is not known.
    var maxAPDULength: Int? { isLengthLimitProved ? maxCarried : features?.maxAPDULength }

    /// One failure may be chance, and some readers carry more than their driver claims. Two witnesses are believed.
    private var isLengthLimitProved: Bool { failuresOverLength + (claimsShortOnly ? 1 : 0) >= 2 }

    func isTooLong(_ command: [UInt8]) -> Bool { command.count > maxCarried && isLengthLimitProved }

    mutating func noteCarried(_ command: [UInt8], answer: [UInt8]) {
        if command.count > maxCarried {
            maxCarried = command.count
            failuresOverLength = 0
        }
        if max(command.count, answer.count) > APDU.maxShortLength { hasCarriedExtended = true }
    }

    mutating func noteFailed(_ command: [UInt8]) {
        if command.count > maxCarried { failuresOverLength += 1 }
        if (try? APDU(parsing: command))?.isExtended == true { hasFailedOverExtended = true }
    }
}
