import Bytes

/// SW1 and SW2, the two bytes that end every response. The names are those of ISO 7816-4, 5.6.
public struct StatusWord: Hashable, Sendable, ExpressibleByIntegerLiteral, CustomStringConvertible {
    /// 9000.
    public static let success: StatusWord = 0x9000
    package static let wrongLength: StatusWord = 0x6700
    /// A PIN, a key or a touch is missing.
    package static let securityStatusNotSatisfied: StatusWord = 0x6982
    package static let authenticationMethodBlocked: StatusWord = 0x6983
    package static let conditionsOfUseNotSatisfied: StatusWord = 0x6985
    package static let incorrectData: StatusWord = 0x6A80
    package static let fileNotFound: StatusWord = 0x6A82
    package static let notEnoughMemory: StatusWord = 0x6A84
    package static let incorrectP1P2: StatusWord = 0x6A86
    package static let referencedDataNotFound: StatusWord = 0x6A88
    package static let instructionNotSupported: StatusWord = 0x6D00
    package static let classNotSupported: StatusWord = 0x6E00
    package static let noPreciseDiagnosis: StatusWord = 0x6F00

    /// The first byte.
    public let sw1: UInt8
    /// The second byte.
    public let sw2: UInt8

    /// From its two bytes.
    public init(_ sw1: UInt8, _ sw2: UInt8) {
        self.sw1 = sw1
        self.sw2 = sw2
    }

    /// As in `0x6A82`.
    public init(integerLiteral value: UInt16) { self.init(UInt8(value >> 8), UInt8(value & 0xFF)) }

    /// Whether it ends an answer as ISO 7816-3 allows: 6x or 9x, but not 60, nor 61 which only promises one.
    package var isWellFormed: Bool { (0x62...0x6F).contains(sw1) || sw1 & 0xF0 == 0x90 }

    package var isUnknownCommand: Bool { self == .instructionNotSupported || self == .classNotSupported }

    /// The Le that a 61xx or a 6Cxx asks for.
    package var announcedLength: Int { sw2 == 0 ? 256 : Int(sw2) }

    package var bytes: [UInt8] { [sw1, sw2] }
    /// Four hex digits.
    public var description: String { bytes.hex }
}
