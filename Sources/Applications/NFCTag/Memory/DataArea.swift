import Bytes
import SmartCard

/// The part of a storage tag's memory that holds TLVs, of which the first of type 03 is the message.
struct DataArea {
    private enum TLVType {
        static let padding: UInt8 = 0x00
        static let lockControl: UInt8 = 0x01
        static let memoryControl: UInt8 = 0x02
        static let message: UInt8 = 0x03
        static let proprietary: UInt8 = 0xFD
        static let terminator: UInt8 = 0xFE
    }

    /// In place of a length, it says that the next two bytes hold that.
    private static let longLength: UInt8 = 0xFF

    private let memory: Blocks
    /// Where in the memory each byte of the area is. Positions are indices of this.
    private var addresses: [Int]
    /// The position of the message's TLV, or of the place for one.
    private var start = 0
    private var body: Result<Range<Int>?, CardError> = .success(nil)
    /// The addresses that the tag reserves, for lock bits or the like.
    private(set) var reserved: Set<Int> = []

    /// Walks the TLVs up to the message. Only Type 2 `hasControlTLVs`. `unreachableBytes` follow `addresses` on the tag,
    /// where no command of ours gets.
    init(in memory: Blocks, addresses: some Sequence<Int>, hasControlTLVs: Bool = false, unreachableBytes: Int = 0)
        throws
    {
        self.memory = memory
        self.addresses = Array(addresses)
        var position = 0
        while position < self.addresses.count {
            let type = try bytes(position..<position + 1)[0]
            if type == TLVType.terminator { return }
            if type == TLVType.padding {
                position += 1
                continue
            }
            guard let value = try valueOfTLV(at: position), value.upperBound <= self.addresses.count + unreachableBytes
            else {
                body = .failure(CardError(.corrupt, "The tag's data area is damaged: a TLV is longer than the area."))
                return
            }
            guard value.upperBound <= self.addresses.count else {
                body = .failure(.beyondReach(bytes: self.addresses.count))
                return
            }
            if type == TLVType.message {
                start = position
                body = .success(value)
                return
            }
            if hasControlTLVs, [TLVType.lockControl, TLVType.memoryControl].contains(type), value.count == 3 {
                reserve(try bytes(value), countsBits: type == TLVType.lockControl, after: value.upperBound)
            }
            position = value.upperBound
            // Any other type is left over from raw data. A new message replaces it, as phones do not read past it.
            if [TLVType.lockControl, TLVType.memoryControl, TLVType.proprietary].contains(type) { start = position }
        }
    }

    /// Nil if there is no message's TLV.
    func message() throws -> [UInt8]? { try body.get().map(bytes) }

    /// The block in which a message begins. Nil if the area has no room for one.
    var firstBlock: Int? { start + 1 < addresses.count ? addresses[start + 1] / memory.size : nil }

    /// The blocks from the area's start to the end of its message.
    var usedBlocks: Set<Int> { Set(addresses.prefix((try? body.get())?.upperBound ?? start).map { $0 / memory.size }) }

    /// The blocks from `firstBlock` on.
    func blocks(before endBlock: Int) -> Range<Int> {
        let first = firstBlock ?? endBlock
        return first..<max(first, min(endBlock, (addresses.last ?? 0) / memory.size + 1))
    }

    /// The size of the longest message whose TLV fits into so many bytes.
    static func capacity(ofRoom room: Int) -> Int { max(0, min(room - 2, Int(longLength) - 1), room - 4) }

    func capacity(before endBlock: Int = .max) -> Int { Self.capacity(ofRoom: room(before: endBlock)) }

    /// Writes the job's message, or goes on with it. `check` throws for a block that cannot be written.
    func write(_ job: MessageWrite, before endBlock: Int = .max, checking check: (Int) throws -> Void) throws {
        guard room(before: endBlock) >= 2, let firstBlock else {
            throw CardError(.wrongState(.unformatted), "The tag's data area has no room for a message.")
        }
        try check(firstBlock)
        try job.admit(capacity: capacity(before: endBlock), over: message)
        var plan = try plan(job.message, before: endBlock)
        try plan.inheritOld(from: job.plan, in: memory)
        job.plan = plan
        try plan.carryOut(in: memory, checking: check)
    }

    private func plan(_ message: [UInt8], before endBlock: Int) throws -> WritePlan {
        let length =
            message.count < Self.longLength
            ? [UInt8(message.count)] : [Self.longLength] + message.count.bigEndianBytes(2)
        // A message that fills the area has no terminator.
        let tlv = ([TLVType.message] + length + message + [TLVType.terminator]).prefix(room(before: endBlock))
        let places = addresses[start..<start + tlv.count]
        // Where there is no message's TLV yet, stale bytes stand in the length's place. So its type comes last.
        let hasTLV = try bytes(start..<start + 1) == [TLVType.message]
        var plan = WritePlan(
            commit: hasTLV
                ? .init(address: addresses[start + 1], neutralValue: 0)
                : .init(address: addresses[start], neutralValue: TLVType.terminator))
        for (address, byte) in zip(places, tlv) {
            let block = address / memory.size
            if plan.old[block] == nil {
                plan.old[block] = try memory.read(block, through: places.last.map { $0 / memory.size })
            }
            plan.new[block, default: plan.old[block] ?? []][address % memory.size] = byte
        }
        return plan
    }

    private func room(before endBlock: Int) -> Int {
        addresses.dropFirst(start).count { $0 / memory.size < endBlock }
    }

    /// Nil if its length runs past the area's end.
    private func valueOfTLV(at position: Int) throws -> Range<Int>? {
        guard position + 2 <= addresses.count else { return nil }
        var length = try bytes(position + 1..<position + 2)
        var first = position + 2
        if length == [Self.longLength] {
            guard position + 4 <= addresses.count else { return nil }
            length = try bytes(position + 2..<position + 4)
            first += 2
        }
        return first..<first + length.reduce(0) { $0 << 8 | Int($1) }
    }

    /// Takes the bytes that a control TLV names out of the area. Lengths do not count them.
    private mutating func reserve(_ control: [UInt8], countsBits: Bool, after position: Int) {
        let first = Int(control[0] >> 4) << Int(control[2] & 0x0F) + Int(control[0] & 0x0F)
        let size = control[1] == 0 ? 256 : Int(control[1])
        let range = first..<first + (countsBits ? (size + 7) / 8 : size)
        reserved.formUnion(range)
        addresses = addresses[..<position] + addresses[position...].filter { !range.contains($0) }
    }

    private func bytes(_ positions: Range<Int>) throws -> [UInt8] {
        let lastBlock = addresses[positions].last.map { $0 / memory.size }
        return try addresses[positions].map { try memory.read($0 / memory.size, through: lastBlock)[$0 % memory.size] }
    }
}
