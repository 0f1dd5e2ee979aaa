/// What a reader has shown of the commands that it can carry. It is kept until the reader is unplugged.
package final class ReaderLimits {
    /// What its driver says. Nil until that is needed.
    var features: ReaderFeatures?
    private var hasCarriedExtended = false
    private var hasExtendedAPDUFailed = false
    private var maxCarried = APDU.maxShortLength
    /// How often a command longer than any that it has carried has failed.
    private var failuresOverLength = 0

    package init() {}

    private var claimsShortOnly: Bool { features?.maxAPDULength == APDU.maxShortLength }

    var carriesExtendedAPDUs: Bool { hasCarriedExtended || !(hasExtendedAPDUFailed || claimsShortOnly) }

    /// Nil if it is not known.
    var maxAPDULength: Int? { isLengthLimitProved ? maxCarried : features?.maxAPDULength }

    /// One failure may be chance, and some readers carry more than their driver claims. So it takes two failures, or one
    /// that the driver bears out.
    private var isLengthLimitProved: Bool { failuresOverLength + (claimsShortOnly ? 1 : 0) >= 2 }

    func isTooLong(_ command: [UInt8]) -> Bool { command.count > maxCarried && isLengthLimitProved }

    func noteCarried(_ command: [UInt8], answer: [UInt8]) {
        if command.count > maxCarried {
            maxCarried = command.count
            failuresOverLength = 0
        }
        if max(command.count, answer.count) > APDU.maxShortLength { hasCarriedExtended = true }
    }

    func noteFailed(_ command: [UInt8]) {
        if command.count > maxCarried { failuresOverLength += 1 }
        if (try? APDU(parsing: command))?.isExtended == true { hasExtendedAPDUFailed = true }
    }
}
