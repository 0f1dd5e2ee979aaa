import Bytes

/// What a text record holds: a status byte, the language, and the text.
package struct TextContent: Equatable, Sendable {
    package static let maxLanguageLength = 0x3F
    private static let utf16Flag: UInt8 = 0x80

    package let text: String
    package let language: String
    package let isUTF16: Bool

    package init(_ text: String, language: String, isUTF16: Bool = false) {
        self.text = text
        self.language = language
        self.isUTF16 = isUTF16
    }

    init(payload: [UInt8]) throws(MalformedContent) {
        var reader = ByteReader(payload)
        guard let status = try? reader.byte(), let language = try? reader.bytes(Int(status) & Self.maxLanguageLength)
        else { throw MalformedContent("its text is shorter than its language") }
        let body = Array(payload.suffix(reader.remaining))
        self.language = try String(utf8: language, of: "its language")
        isUTF16 = status & Self.utf16Flag != 0
        text = isUTF16 ? try Self.decode(utf16: body) : try String(utf8: body, of: "its text")
    }

    var payload: [UInt8] {
        let header = [UInt8(language.utf8.count) | (isUTF16 ? Self.utf16Flag : 0)] + language.utf8
        guard isUTF16 else { return header + text.utf8 }
        // Readers disagree on the order of bytes without a mark.
        return header + [0xFF, 0xFE] + text.utf16.flatMap { Int($0).bigEndianBytes(2).reversed() }
    }

    /// Big-endian, unless a byte order mark says otherwise.
    private static func decode(utf16 bytes: [UInt8]) throws(MalformedContent) -> String {
        var units = bytes.pieces(of: 2).map { $0.reduce(UInt16(0)) { $0 << 8 | UInt16($1) } }
        if units.first == 0xFFFE { units = units.map(\.byteSwapped) }
        if units.first == 0xFEFF { units.removeFirst() }
        guard bytes.count.isMultiple(of: 2), let text = String(validating: units, as: UTF16.self) else {
            throw MalformedContent("its text is not UTF-16")
        }
        return text
    }
}
