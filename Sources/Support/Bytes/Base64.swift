/// Base64 of RFC 4648, in its one canonical spelling.
package enum Base64 {
    private static let alphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".utf8)
    /// Over 63 for a byte that is no digit.
    private static let values = (0...UInt8.max).map { alphabet.firstIndex(of: $0).map(UInt8.init) ?? .max }
    private static let pad = UInt8(ascii: "=")

    package static func encode(_ bytes: [UInt8], padded: Bool = true) -> String {
        let (digits, rest) = bytes.regrouped(from: 8, to: 6)
        var text = digits.map { [alphabet] in alphabet[Int($0)] }
        if let rest { text.append(alphabet[Int(rest)]) }
        while padded, !text.count.isMultiple(of: 4) { text.append(pad) }
        return String(decoding: text, as: UTF8.self)
    }

    package static func decode(_ text: [UInt8], padded: Bool = true) throws(MalformedBytes) -> [UInt8] {
        guard !padded || text.count.isMultiple(of: 4) else { throw MalformedBytes() }
        let padding = padded ? text.suffix(2).reversed().prefix { $0 == pad }.count : 0
        let digits = text.dropLast(padding).map { [values] in values[Int($0)] }
        // One digit alone is less than a byte.
        guard digits.count % 4 != 1, digits.allSatisfy({ $0 < 64 }) else { throw MalformedBytes() }
        let (bytes, rest) = digits.regrouped(from: 6, to: 8)
        guard rest ?? 0 == 0 else { throw MalformedBytes() }
        return bytes
    }
}
