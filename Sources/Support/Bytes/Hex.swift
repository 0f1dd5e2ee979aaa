extension [UInt8] {
    /// Upper-case hex without separators.
    package var hex: String {
        String(unsafeUninitializedCapacity: 2 * count) { text in
            for (index, byte) in enumerated() {
                text[2 * index] = Hex.digit(byte >> 4)
                text[2 * index + 1] = Hex.digit(byte & 0x0F)
            }
            return 2 * count
        }
    }
}

extension ArraySlice<UInt8> {
    package var hex: String { Array(self).hex }
}

/// Hex as people write it: either case, with an optional `0x`, spaces or colons.
package enum Hex {
    /// A table, since a branch on random digits is mispredicted half the time.
    private static let values = (0...UInt8.max).map { UInt8(String(Unicode.Scalar($0)), radix: 16) ?? .max }

    /// The characters of `text` that should be digits, whether or not they are.
    package static func digits(of text: String) -> [UInt8] {
        var digits = Array(text.utf8)
        digits.removeAll { $0 == UInt8(ascii: " ") || $0 == UInt8(ascii: ":") }
        if digits.starts(with: "0x".utf8) || digits.starts(with: "0X".utf8) { digits.removeFirst(2) }
        return digits
    }

    /// Nil for an odd number of digits, or for anything that is not one.
    package static func decode(digits: [UInt8]) -> [UInt8]? {
        guard digits.count.isMultiple(of: 2) else { return nil }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(digits.count / 2)
        let values = values
        for index in stride(from: 0, to: digits.count, by: 2) {
            let high = values[Int(digits[index])]
            let low = values[Int(digits[index + 1])]
            guard high | low < 16 else { return nil }
            bytes.append(high << 4 | low)
        }
        return bytes
    }

    package static func decode(_ text: String) -> [UInt8]? { decode(digits: digits(of: text)) }

    /// A constant in the source. A `StaticString` cannot come from a host, a card or a file.
    package static func literal(_ text: StaticString) -> [UInt8] {
        guard let bytes = decode(text.description) else { preconditionFailure("a hex literal is malformed") }
        return bytes
    }

    package static func value(of digit: UInt8) -> UInt8? {
        let value = values[Int(digit)]
        return value < 16 ? value : nil
    }

    static func digit(_ nibble: UInt8) -> UInt8 {
        nibble < 10 ? UInt8(ascii: "0") + nibble : UInt8(ascii: "A") + nibble - 10
    }
}
