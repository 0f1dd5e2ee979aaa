import Bytes
import JSON
import SmartCard

/// The keychain's memory, laid out as the applet lays it out, since its quirks all come from that layout.
struct KeyStore {
    struct Slot: Equatable {
        var offset = 0
        var length = 0
        var id = [UInt8](repeating: 0, count: 32)
    }

    /// A delete in progress: first the later keys' bytes move down, then their slots.
    struct Deletion {
        var index = 0
        var slot = Slot()
        var bytesAfter = 0
        var slotsAfter = 0
        var byteMoves = 0
        var slotMoves = 0
        var hasMovedBytes = false
    }

    static let capacity = 32767
    static let slotCount = 1023
    static let bytesAMove = 128
    static let slotsAMove = 12

    // Shared until written to, so that an unused card costs next to no memory.
    private static let emptyStore = [UInt8](repeating: 0, count: capacity)
    private static let emptySlots = [Slot](repeating: Slot(), count: slotCount)

    private var store = emptyStore
    var slots = emptySlots
    /// Goes to -1 if a delete is finished after a torn reset.
    private(set) var count = 0
    /// The bytes received so far, for an add or a change alike.
    var upload: [UInt8] = []
    var announcedSize = 0
    /// The slot that a change overwrites. A new card starts with slot 0, not with none.
    var target: Int? = 0
    private(set) var deletion = Deletion()
    private var lastShift = 0

    private var liveSlots: ArraySlice<Slot> { slots.prefix(max(count, 0)) }

    var used: Int { liveSlots.reduce(0) { $0 + $1.length } }

    func liveSlot(_ index: Int) throws(Failure) -> Slot {
        try require(liveSlots.indices.contains(index), else: 0x7F00)
        return slots[index]
    }

    func index(of id: [UInt8]) throws(Failure) -> Int {
        guard let index = liveSlots.firstIndex(where: { $0.id == id }) else { throw Failure(0x7F00) }
        return index
    }

    func bytes(at offset: Int, count: Int) throws(Failure) -> [UInt8] { Array(store[try range(offset, count)]) }

    mutating func overwrite(at offset: Int, with bytes: [UInt8]) throws(Failure) {
        store.replaceSubrange(try range(offset, bytes.count), with: bytes)
    }

    mutating func appendUpload(id: [UInt8]) throws(Failure) {
        try require(slots.indices.contains(count), else: .noPreciseDiagnosis)
        try overwrite(at: used, with: upload)
        slots[count] = Slot(offset: used, length: upload.count, id: id)
        count = count + 1
        announcedSize = 0
        upload = []
    }

    mutating func erase() {
        store = Self.emptyStore
        slots = Self.emptySlots
        count = 0
        upload = []
        announcedSize = 0
        target = nil
    }

    /// Returns how far bytes will move. For the last key nothing moves, and an earlier delete's figure comes back.
    mutating func startDeleting(_ index: Int) -> Int {
        let later = liveSlots.dropFirst(index + 1)
        deletion = Deletion(
            index: index, slot: slots[index], bytesAfter: later.reduce(0) { $0 + $1.length }, slotsAfter: later.count)
        if !later.isEmpty { lastShift = deletion.slot.length }
        return lastShift
    }

    /// Returns whether all bytes have moved.
    mutating func moveBytes() throws(Failure) -> Bool {
        guard !deletion.hasMovedBytes else { return true }
        let moved = deletion.byteMoves * Self.bytesAMove
        let size = min(Self.bytesAMove, deletion.bytesAfter - moved)
        let destination = deletion.slot.offset + moved
        let replacement =
            deletion.slotsAfter == 0
            ? [UInt8](repeating: 0, count: deletion.slot.length)
            : try bytes(at: destination + deletion.slot.length, count: size)
        try overwrite(at: destination, with: replacement)
        if size == Self.bytesAMove { deletion.byteMoves += 1 } else { deletion.hasMovedBytes = true }
        return deletion.hasMovedBytes
    }

    /// Returns whether all slots have moved, which ends the delete.
    mutating func moveSlots() -> Bool {
        let moved = deletion.slotMoves * Self.slotsAMove
        let size = min(Self.slotsAMove, deletion.slotsAfter - moved)
        for index in deletion.index + moved..<deletion.index + moved + size {
            slots[index] = slots[index + 1]
            slots[index].offset -= deletion.slot.length
        }
        if size == Self.slotsAMove {
            deletion.slotMoves += 1
            return false
        }
        if deletion.slotsAfter == 0 { slots[deletion.index] = Slot() }
        count -= 1
        return true
    }

    /// An index outside an array is an exception that the applet does not catch.
    private func range(_ offset: Int, _ count: Int) throws(Failure) -> Range<Int> {
        try require(offset >= 0 && offset + count <= Self.capacity, else: .noPreciseDiagnosis)
        return offset..<offset + count
    }
}

extension KeyStore {
    /// The stale slots and bytes behind the live ones are kept too, since a torn command can bring them back.
    var memory: JSON {
        [
            "bytes": JSON(bytes: store.trimmed(of: 0)), "slots": .array(slots.trimmed(of: Slot()).map(\.memory)),
            "count": JSON(count), "upload": JSON(bytes: upload), "announcedSize": JSON(announcedSize),
            "target": target.map { JSON($0) }, "lastShift": JSON(lastShift),
            "deletion": [
                "index": JSON(deletion.index), "slot": deletion.slot.memory, "bytesAfter": JSON(deletion.bytesAfter),
                "slotsAfter": JSON(deletion.slotsAfter), "byteMoves": JSON(deletion.byteMoves),
                "slotMoves": JSON(deletion.slotMoves), "hasMovedBytes": .bool(deletion.hasMovedBytes),
            ],
        ]
    }

    init(memory: JSON) throws {
        let lastSlot = Self.slotCount - 1
        store = try memory.bytes("bytes", count: 0...Self.capacity).filled(to: Self.capacity, with: 0)
        slots = try memory.list("slots").map(Slot.init(memory:)).filled(to: Self.slotCount, with: Slot())
        guard slots.count == Self.slotCount else { throw MalformedBytes() }
        count = try memory.integer("count", in: -1...Self.slotCount)
        upload = try memory.bytes("upload", count: 0...Self.capacity)
        announcedSize = try memory.integer("announcedSize", in: 0...Self.capacity)
        target = memory["target"] == nil ? nil : try memory.integer("target", in: 0...lastSlot)
        lastShift = try memory.integer("lastShift", in: 0...Self.capacity)

        let progress = try memory.member("deletion")
        deletion.index = try progress.integer("index", in: 0...lastSlot)
        deletion.slot = try Slot(memory: progress.member("slot"))
        deletion.bytesAfter = try progress.integer("bytesAfter", in: 0...Self.capacity)
        deletion.slotsAfter = try progress.integer("slotsAfter", in: 0...lastSlot - deletion.index)
        deletion.byteMoves = try progress.integer("byteMoves", in: 0...deletion.bytesAfter / Self.bytesAMove)
        deletion.slotMoves = try progress.integer("slotMoves", in: 0...deletion.slotsAfter / Self.slotsAMove)
        deletion.hasMovedBytes = try progress.flag("hasMovedBytes")
    }
}

extension KeyStore.Slot {
    fileprivate var memory: JSON { ["offset": JSON(offset), "length": JSON(length), "id": JSON(bytes: id)] }

    fileprivate init(memory: JSON) throws {
        offset = try memory.integer("offset", in: -KeyStore.capacity...KeyStore.capacity)
        length = try memory.integer("length", in: 0...KeyStore.capacity)
        id = try memory.bytes("id", count: 32)
    }
}
