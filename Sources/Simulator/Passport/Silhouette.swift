import Bytes

/// A made-up portrait: a grey head and shoulders, as a baseline JPEG in which each 8 by 8 block is one flat tone.
enum Silhouette {
    static let width = 240
    static let height = 320

    /// With `padding` more bytes, as fill between two segments.
    static func jpeg(padding: Int = 0) -> [UInt8] {
        func segment(_ marker: UInt8, _ body: [UInt8]) -> [UInt8] {
            [0xFF, marker] + (body.count + 2).bigEndianBytes(2) + body
        }
        func codeCounts(_ count: UInt8, ofLength length: Int) -> [UInt8] { (1...16).map { $0 == length ? count : 0 } }
        let segments = [
            // Dividing by 8 makes a block's DC coefficient its tone.
            segment(0xDB, [0] + repeatElement(8, count: 64)),
            segment(0xC0, [8] + height.bigEndianBytes(2) + width.bigEndianBytes(2) + [1, 1, 0x11, 0]),
            // Each DC size is its own four-bit code. The only AC code is "end of block".
            segment(0xC4, [0x00] + codeCounts(12, ofLength: 4) + Array(0..<12)),
            segment(0xC4, [0x10] + codeCounts(1, ofLength: 1) + [0]),
            segment(0xDA, [1, 1, 0, 0, 63, 0]),
        ]
        return [0xFF, 0xD8] + segments[0] + repeatElement(0xFF, count: padding) + segments[1...].joined() + scan() + [
            0xFF, 0xD9,
        ]
    }

    private static func tone(_ x: Int, _ y: Int) -> Int {
        func isInside(centre: Int, radii: (x: Int, y: Int)) -> Bool {
            let dx = (2 * x - 29) * radii.y
            let dy = (2 * y - centre) * radii.x
            return dx * dx + dy * dy < radii.x * radii.x * radii.y * radii.y
        }
        let isHead = isInside(centre: 32, radii: (16, 20))
        let isShoulders = isInside(centre: 80, radii: (28, 28))
        if isHead { return 10 }
        return isShoulders ? -60 : 100 - y
    }

    private static func scan() -> [UInt8] {
        var bits: [UInt8] = []
        func put(_ value: Int, width: Int) { bits += (0..<width).reversed().map { UInt8(value >> $0 & 1) } }
        var previous = 0
        for block in 0..<width * height / 64 {
            let tone = tone(block % (width / 8), block / (width / 8))
            let change = tone - previous
            let size = change.bitWidth - abs(change).leadingZeroBitCount
            put(size, width: 4)
            put(change < 0 ? change - 1 : change, width: size)
            put(0, width: 1)
            previous = tone
        }
        put(0xFF, width: 7 - (bits.count + 7) % 8)
        return bits.pieces(of: 8).map { $0.reduce(0) { $0 << 1 | $1 } }.flatMap { $0 == 0xFF ? [0xFF, 0] : [$0] }
    }
}

extension Silhouette {
    /// The same picture in JPEG 2000, as OpenJPEG compresses it, with `padding` more bytes in a box that readers skip.
    static func jpeg2000(padding: Int) -> [UInt8] {
        let header = Hex.literal(
            """
            0000000C6A5020200D0A870A00000014667479706A703220000000006A7032200000002D6A70326800000016696864720000\
            0140000000F00001070700000000000F636F6C7201000000000011
            """)
        let codestream = Hex.literal(
            """
            000001316A703263FF4FFF5100290000000000F0000001400000000000000000000000F00000014000000000000000000001\
            070101FF52000C00000001000504040000FF5C002342772076F076F076C06F006F006EE067506750676850055005504757D3\
            57D35762FF640005000178FF90000A0000000000C00001FF93C7CCDC14001D26A448D0BAB79086419DAC4EC8BC80EEE23827\
            E575B3C048B72377934B7A20F90D41CAD04A898590AB2C549037D91BDF59CAB45BC1F0A10F88940E9C3BE3BB4D304D1DA94D\
            9CC9D12B09D1174C951D71DEB4DD2286A6C9247C5B83D5A1DD1DC2F64D70BA852DED18F536061AC3E03A0E20B953E385EC65\
            9CB55EBD437EF108A1A01BF1980FC446A1C480DD0192F57418483507B1E550F6484D97B6E779B39455529C70CA356CE0323E\
            E0B880FFD9
            """)
        return header + (8 + padding).bigEndianBytes(4) + Array("free".utf8) + Array(repeating: 0, count: padding)
            + codestream
    }
}
