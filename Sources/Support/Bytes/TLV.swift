/// One BER-TLV data object (ISO 7816-4, X.690), with a tag of up to four bytes.
///
/// Parsing goes one level deep, so that the caller's code, not the input, decides how far nesting is followed.
package struct TLV: Equatable, Sendable {
    /// Finding the end of an indefinite length does mean following what is nested in it.
    private static let deepestIndefinite = 16

    package let tag: Int
    package let value: [UInt8]

    package init(_ tag: Int, _ value: [UInt8]) {
        self.tag = tag
        self.value = value
    }

    package init(_ tag: Int, containing children: [TLV]) { self.init(tag, children.flatMap(\.encoded)) }

    /// Parses bytes that hold exactly one object.
    package init(parsing bytes: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(bytes)
        try self.init(from: &reader)
        guard reader.isAtEnd else { throw MalformedBytes() }
    }

    package init(from reader: inout ByteReader) throws(MalformedBytes) { try self.init(from: &reader, depth: 0) }

    private init(from reader: inout ByteReader, depth: Int) throws(MalformedBytes) {
        let (tag, length) = try Self.header(from: &reader)
        if let length {
            self.init(tag, try reader.bytes(length))
            return
        }
        guard depth < Self.deepestIndefinite else { throw MalformedBytes() }
        var value: [UInt8] = []
        while case let child = try TLV(from: &reader, depth: depth + 1), child != TLV(0, []) { value += child.encoded }
        self.init(tag, value)
    }

    /// A tag and a length, which is nil in the indefinite form.
    package static func header(from reader: inout ByteReader) throws(MalformedBytes) -> (tag: Int, length: Int?) {
        var tag = Int(try reader.byte())
        var continues = tag & 0x1F == 0x1F
        while continues {
            guard tag <= 0xFF_FFFF else { throw MalformedBytes() }
            let byte = try reader.byte()
            tag = tag << 8 | Int(byte)
            continues = byte & 0x80 != 0
        }
        switch Int(try reader.byte()) {
        case let length where length < 0x80: return (tag, length)
        case 0x80: return (tag, nil)
        case let longForm: return (tag, try reader.integer(bytes: longForm & 0x7F))
        }
    }

    /// The objects that follow each other in `bytes`.
    package static func list(_ bytes: [UInt8]) throws(MalformedBytes) -> [TLV] {
        var reader = ByteReader(bytes)
        var objects: [TLV] = []
        while !reader.isAtEnd { objects.append(try TLV(from: &reader)) }
        return objects
    }

    package var children: [TLV] { get throws(MalformedBytes) { try Self.list(value) } }

    /// Follows tags downwards, taking the first child with each.
    package func child(_ path: Int...) throws(MalformedBytes) -> TLV {
        var object = self
        for tag in path {
            guard let child = try object.children.first(where: { $0.tag == tag }) else { throw MalformedBytes() }
            object = child
        }
        return object
    }

    package func expecting(_ tag: Int) throws(MalformedBytes) -> TLV {
        guard self.tag == tag else { throw MalformedBytes() }
        return self
    }

    package var encoded: [UInt8] {
        let length = value.count.shortestBytes
        return tag.shortestBytes + (value.count < 0x80 ? [] : [0x80 | UInt8(length.count)]) + length + value
    }
}

extension [TLV] {
    /// The value of the first object with this tag.
    package subscript(tag tag: Int) -> [UInt8]? { first { $0.tag == tag }?.value }
}

extension Int {
    /// Big-endian, without leading zeros.
    package var shortestBytes: [UInt8] { bigEndianBytes(Swift.max(1, (bitWidth - leadingZeroBitCount + 7) / 8)) }
}
