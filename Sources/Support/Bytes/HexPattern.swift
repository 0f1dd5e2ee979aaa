/// Hex in which `X` stands for any digit, and a last `*` for any rest.
package struct HexPattern: Sendable, CustomStringConvertible {
    /// Nil for an `X`.
    private let digits: [UInt8?]
    package let isOpenEnded: Bool

    /// Nil unless it is of whole bytes, and for a leading `0x`, which could be a prefix or a pattern.
    package init?(_ text: String) {
        var characters = text.utf8.filter { $0 != UInt8(ascii: " ") && $0 != UInt8(ascii: ":") }
        isOpenEnded = characters.last == UInt8(ascii: "*")
        if isOpenEnded { characters.removeLast() }
        guard characters.count.isMultiple(of: 2), !characters.starts(with: "0x".utf8),
            characters.allSatisfy({ Hex.value(of: $0) != nil || $0 | 0x20 == UInt8(ascii: "x") })
        else { return nil }
        digits = characters.map(Hex.value)
    }

    package var byteCount: Int { digits.count / 2 }

    package var description: String {
        String(decoding: digits.map { $0.map(Hex.digit) ?? UInt8(ascii: "X") }, as: UTF8.self)
            + (isOpenEnded ? "*" : "")
    }

    package func matches(_ bytes: [UInt8]) -> Bool {
        guard isOpenEnded ? bytes.count >= byteCount : bytes.count == byteCount else { return false }
        return digits.enumerated().allSatisfy { index, digit in
            digit == nil || digit == (index.isMultiple(of: 2) ? bytes[index / 2] >> 4 : bytes[index / 2] & 0x0F)
        }
    }
}
