import Bytes

/// A TON card's PIN: four decimal digits.
public struct PIN: Hashable, Sendable, CustomStringConvertible {
    /// What a new card has, and what `resetWallet` sets.
    public static let factory = PIN(digits: Array("5555".utf8))

    let digits: [UInt8]

    private init(digits: [UInt8]) { self.digits = digits }

    /// Nil unless it is four digits.
    public init?(_ text: String) {
        guard text.utf8.count == 4, text.utf8.allSatisfy(\.isASCIIDigit) else { return nil }
        digits = Array(text.utf8)
    }

    /// It never shows the digits.
    public var description: String { "PIN(redacted)" }
}

/// The 24 decimal digits printed on a card.
public struct SerialNumber: Hashable, Sendable, CustomStringConvertible {
    package static let length = 24

    /// The digits.
    public let description: String

    /// Nil unless it is 24 digits.
    public init?(_ text: String) {
        guard text.utf8.count == Self.length, text.utf8.allSatisfy(\.isASCIIDigit) else { return nil }
        description = text
    }

    /// The card keeps one digit a byte.
    init?(cardBytes: [UInt8]) {
        guard cardBytes.count == Self.length else { return nil }
        self.init(cardBytes.map { String($0) }.joined())
    }
}
