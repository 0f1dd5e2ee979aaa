import Bytes
import SmartCard

/// An ISO 15693 tag, such as an ICODE SLIX. It is only read.
final class Type5Tag: Tag, BlockDevice {
    private static let magicNumbers: [UInt8] = [0xE1, 0xE2]
    /// Four times as much as the largest chip has.
    private static let maxBytes = 0x8000
    private static let readOnly = CardError(.unavailable, "Type 5 tags are read, and not written.")

    let type = TagType.type5
    let chipName: String? = nil
    let blockSize: Int
    private let link: TagLink
    private var readsSeveralBlocks = true
    private lazy var memory = Blocks(of: self)

    init(on link: TagLink) throws {
        self.link = link
        // A reader gives at least a whole block. Sixteen bytes are four, from one that ignores the length.
        let first = try link.read(block: 0, length: 4)?.count ?? 4
        blockSize = [8, 32].contains(first) ? first : 4
    }

    func read() throws -> TagContents {
        let container = try memory.read(0..<(8 + blockSize - 1) / blockSize)
        guard Self.magicNumbers.contains(container[0]), container[1] >> 6 == 1 else { return .unformatted }
        // A container whose size byte is zero has eight bytes, and the size in its last two.
        let isLong = container[2] == 0
        let start = isLong ? 8 : 4
        let size = 8 * (isLong ? Int(container[6]) << 8 | Int(container[7]) : Int(container[2]))
        // ST's larger chips keep the short form for older phones, and set a bit for "more than this byte can say".
        let overflows = container[2] == 0xFF && container[3] & 0x04 != 0
        let end = start + (overflows ? Self.maxBytes : min(size, Self.maxBytes))
        let area = try DataArea(in: memory, addresses: start..<end)
        let message = try area.message()
        let capacity = overflows ? max(DataArea.capacity(ofRoom: size), message?.count ?? 0) : area.capacity()
        return TagContents(capacity: capacity, isWritable: false, message: message)
    }

    func write(_ job: MessageWrite) throws { throw Self.readOnly }
    func readMemory(_ blocks: Range<Int>) throws -> [UInt8] { try memory.read(blocks) }
    func writeMemory(_ data: [UInt8], at block: Int, mayBePermanent: Bool) throws { throw Self.readOnly }

    /// It never asks for more than is wanted, since many containers claim a block or two beyond the end.
    func fetch(_ first: Int, through last: Int) throws -> [UInt8]? {
        let count = readsSeveralBlocks ? max(1, min(last - first + 1, 16 / blockSize)) : 1
        let bytes = try link.read(block: first, length: count * blockSize)
        if bytes == nil { readsSeveralBlocks = false }
        return bytes.map { Array($0.prefix(count * blockSize)) }
    }

    func store(_ data: [UInt8], in block: Int) throws -> Bool { throw Self.readOnly }
    func explainRefusal(to action: String, block: Int) -> CardError { .refusal(to: action, block: block) }
}
