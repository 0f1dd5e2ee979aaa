import Bytes

/// Four decimal digits.
package struct PIN: Hashable, Sendable, CustomStringConvertible {
    /// What RESET_WALLET sets.
    package static let factory = PIN(digits: Array("5555".utf8))

    let digits: [UInt8]

    private init(digits: [UInt8]) { self.digits = digits }

    package init?(_ text: String) {
        guard text.utf8.count == 4, text.utf8.allSatisfy(\.isASCIIDigit) else { return nil }
        digits = Array(text.utf8)
    }

    package var description: String { "PIN(redacted)" }
}

/// The 24 decimal digits printed on a card.
package struct SerialNumber: Hashable, Sendable, CustomStringConvertible {
    package static let length = 24

    package let description: String

    package init?(_ text: String) {
        guard text.utf8.count == Self.length, text.utf8.allSatisfy(\.isASCIIDigit) else { return nil }
        description = text
    }

    /// The card keeps one digit a byte.
    init?(cardBytes: [UInt8]) {
        guard cardBytes.count == Self.length else { return nil }
        self.init(cardBytes.map { String($0) }.joined())
    }
}
