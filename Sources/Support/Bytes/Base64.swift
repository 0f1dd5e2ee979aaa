/// Base64 of RFC 4648, in its one canonical spelling.
package enum Base64 {
    private static let alphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".utf8)
    /// -1 for a byte that is no digit.
    private static let values = (0...UInt8.max).map { alphabet.firstIndex(of: $0) ?? -1 }
    private static let pad = UInt8(ascii: "=")

    package static func encode(_ bytes: [UInt8], padded: Bool = true) -> String {
        var text: [UInt8] = []
        var bits = 0
        var count = 0
        for byte in bytes {
            bits = (bits << 8 | Int(byte)) & 0xFFFF
            count = count + 8
            while count >= 6 {
                count -= 6
                text.append(alphabet[bits >> count & 0x3F])
            }
        }
        if count > 0 { text.append(alphabet[bits << (6 - count) & 0x3F]) }
        while padded, !text.count.isMultiple(of: 4) { text.append(pad) }
        return String(decoding: text, as: UTF8.self)
    }

    package static func decode(_ text: [UInt8], padded: Bool = true) throws(MalformedBytes) -> [UInt8] {
        guard !padded || text.count.isMultiple(of: 4) else { throw MalformedBytes() }
        let digits = text.dropLast(padded ? text.suffix(2).reversed().prefix { $0 == pad }.count : 0)
        let values = values
        var bytes = [UInt8](repeating: 0, count: digits.count * 3 / 4)
        var (filled, bits, count) = (0, 0, 0)
        for digit in digits {
            let value = values[Int(digit)]
            guard value >= 0 else { throw MalformedBytes() }
            bits = (bits << 6 | value) & 0xFFFF
            count += 6
            guard count >= 8 else { continue }
            count -= 8
            bytes[filled] = UInt8(truncatingIfNeeded: bits &>> count)
            filled += 1
        }
        guard count < 6, bits & (1 << count - 1) == 0 else { throw MalformedBytes() }
        return bytes
    }
}
