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
