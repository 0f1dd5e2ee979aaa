import Bytes
import SmartCard

/// How one type of tag reads and writes its blocks, which Type 2 calls pages.
protocol BlockDevice: AnyObject {
    var blockSize: Int { get }
    /// One or more blocks from `first` on, where those up to `last` are wanted. Nil if the tag refuses.
    func fetch(_ first: Int, through last: Int) throws -> [UInt8]?
    func store(_ data: [UInt8], in block: Int) throws -> Bool
    /// Why a block that could not be read or written may have been refused.
    func explainRefusal(to action: String, block: Int) -> CardError
}

/// A tag's memory, of which no block is read twice unless it has been written.
final class Blocks {
    private unowned let device: any BlockDevice
    private var known: [Int: [UInt8]] = [:]
    /// What has been written, and not read back yet.
    private var unproved: [Int: [UInt8]] = [:]

    init(of device: any BlockDevice) {
        self.device = device
    }

    var size: Int { device.blockSize }

    /// Nil if the tag refuses. The blocks up to `last` are fetched along with it, as far as the reader can.
    func ifReadable(_ block: Int, through last: Int? = nil) throws -> [UInt8]? {
        if let content = unproved[block] ?? known[block] { return content }
        let pieces = try device.fetch(block, through: last ?? block)?.pieces(of: size) ?? []
        for (offset, piece) in pieces.enumerated() where piece.count == size { known[block + offset] = piece }
        return known[block]
    }

    func read(_ block: Int, through last: Int? = nil) throws -> [UInt8] {
        // The first refusal may have come from noise, or from a tag that another program had left idle.
        guard let content = try ifReadable(block, through: last) ?? ifReadable(block, through: last) else {
            throw device.explainRefusal(to: "read", block: block)
        }
        return content
    }

    func read(_ blocks: Range<Int>) throws -> [UInt8] {
        try blocks.flatMap { try read($0, through: blocks.upperBound - 1) }
    }

    /// Skips a block that is right already. `readBack` must follow.
    func write(_ content: [UInt8], to block: Int) throws {
        guard try read(block) != content else { return }
        try writeBlind(content, to: block)
        unproved[block] = content
    }

    /// For a block that does not read as it is written: lock bits, a password, a trailer.
    func writeBlind(_ content: [UInt8], to block: Int) throws {
        known[block] = nil
        unproved[block] = nil
        guard try device.store(content, in: block) || device.store(content, in: block) else {
            throw device.explainRefusal(to: "write", block: block)
        }
    }

    func readBack() throws {
        let written = unproved.sorted { $0.key < $1.key }
        unproved = [:]
        for (block, content) in written where try read(block, through: written.last?.key) != content {
            throw CardError(.declined, "Block \(block) does not read back as it was written. The tag may be worn.")
        }
    }

    /// Writes consecutive blocks from `first` on, and reads back those that hold plain data.
    func write(_ data: [UInt8], from first: Int, mayBePermanent: Bool, isPlain: (Int) throws -> Bool) throws {
        guard data.count.isMultiple(of: size) else {
            throw CardError(.badParam("data"), "This tag's blocks have \(size) bytes, and only whole ones are written.")
        }
        let blocks = try zip(first..., data.pieces(of: size)).map {
            (number: $0, content: $1, isPlain: try isPlain($0))
        }
        if !mayBePermanent, let block = blocks.first(where: { !$0.isPlain }) {
            throw CardError.permanentWrite(to: block.number)
        }
        for block in blocks {
            if block.isPlain {
                try write(block.content, to: block.number)
            } else {
                // Such a block may lock the others away, and must not follow data that has gone wrong.
                try readBack()
                try withoutResuming(because: "A permanent write is never repeated unasked.") {
                    try writeBlind(block.content, to: block.number)
                }
            }
        }
        try readBack()
    }
}
