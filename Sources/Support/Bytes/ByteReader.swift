/// Bytes that are shorter, longer or otherwise different from what their format demands.
package struct MalformedBytes: Error, Equatable {
    package init() {}
}

/// Reads bytes from front to back, and throws where an index would trap.
package struct ByteReader {
    private var unread: ArraySlice<UInt8>

    package init(_ bytes: [UInt8]) { unread = bytes[...] }

    package var isAtEnd: Bool { unread.isEmpty }
    package var remaining: Int { unread.count }

    package mutating func byte() throws(MalformedBytes) -> UInt8 {
        guard let byte = unread.popFirst() else { throw MalformedBytes() }
        return byte
    }

    package mutating func bytes(_ count: Int) throws(MalformedBytes) -> [UInt8] {
        guard (0...unread.count).contains(count) else { throw MalformedBytes() }
        defer { unread = unread.dropFirst(count) }
        return Array(unread.prefix(count))
    }

    /// An unsigned big-endian integer of up to four bytes.
    package mutating func integer(bytes count: Int) throws(MalformedBytes) -> Int {
        guard count <= 4 else { throw MalformedBytes() }
        return try bytes(count).reduce(0) { $0 << 8 | Int($1) }
    }
}

extension Int {
    /// The lowest `count` bytes, most significant first.
    package func bigEndianBytes(_ count: Int) -> [UInt8] {
        (0..<count).reversed().map { UInt8(truncatingIfNeeded: self >> (8 * $0)) }
    }
}

extension UInt8 {
    package var isVisibleASCII: Bool { (0x21...0x7E).contains(self) }
    package var isASCIIDigit: Bool { (UInt8(ascii: "0")...UInt8(ascii: "9")).contains(self) }
}

extension [UInt8] {
    /// Consecutive pieces of `size` bytes; the last may be shorter.
    package func pieces(of size: Int) -> [[UInt8]] {
        stride(from: 0, to: count, by: size).map { Array(self[$0..<Swift.min($0 + size, count)]) }
    }
}
