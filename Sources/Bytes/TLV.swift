/// One BER-TLV data object (ISO 7816-4), with a tag of up to four bytes and a definite length.
///
/// Parsing goes one level deep, so that the caller's code, not the input, decides how far nesting is followed.
package struct TLV: Equatable, Sendable {
    package let tag: Int
    package let value: [UInt8]

    package init(_ tag: Int, _ value: [UInt8]) {
        self.tag = tag
        self.value = value
    }

    /// Parses bytes that hold exactly one object.
    package init(parsing bytes: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(bytes)
        try self.init(from: &reader)
        guard reader.isAtEnd else { throw MalformedBytes() }
    }

    package init(from reader: inout ByteReader) throws(MalformedBytes) {
        var tag = Int(try reader.byte())
        var continues = tag & 0x1F == 0x1F
        while continues {
            guard tag <= 0xFF_FFFF else { throw MalformedBytes() }
            let byte = try reader.byte()
            tag = tag << 8 | Int(byte)
            continues = byte & 0x80 != 0
        }
        let first = Int(try reader.byte())
        guard first != 0x80 else { throw MalformedBytes() }
        self.init(tag, try reader.bytes(first < 0x80 ? first : try reader.integer(bytes: first & 0x7F)))
    }

    package var encoded: [UInt8] {
        let length = Self.shortestBytes(value.count)
        return Self.shortestBytes(tag) + (value.count < 0x80 ? [] : [0x80 | UInt8(length.count)]) + length + value
    }

    private static func shortestBytes(_ number: Int) -> [UInt8] {
        number.bigEndianBytes(max(1, (Int.bitWidth - number.leadingZeroBitCount + 7) / 8))
    }
}
