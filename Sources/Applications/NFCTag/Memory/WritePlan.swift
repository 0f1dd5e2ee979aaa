import SmartCard

/// The blocks that a message takes, as they are and as they will be.
struct WritePlan {
    /// Of the first byte of the message's length. While that is zero the tag is empty, whatever follows.
    let lengthAddress: Int
    var old: [Int: [UInt8]] = [:]
    var new: [Int: [UInt8]] = [:]

    func carryOut(in memory: Blocks, checking check: (Int) throws -> Void) throws {
        let stale = try staleBlocks(of: new, in: memory)
        guard !stale.isEmpty else { return }
        for block in [lengthAddress / memory.size] + stale { try check(block) }
        do {
            try write(new, in: memory)
        } catch let refusal as CardError {
            // Not every lock can be seen beforehand, and the old message must not be lost to one.
            try? write(old, in: memory)
            throw refusal
        }
    }

    /// The length goes to zero, then comes the rest, and last the length. That write changes one byte alone, so even a
    /// tear in the middle of it leaves the tag empty or new.
    private func write(_ contents: [Int: [UInt8]], in memory: Blocks) throws {
        let (lengthBlock, offset) = lengthAddress.quotientAndRemainder(dividingBy: memory.size)
        var emptied = contents
        emptied[lengthBlock]?[offset] = 0
        var order = try staleBlocks(of: emptied, in: memory)
        if try memory.read(lengthBlock)[offset] != 0 { order.insert(lengthBlock, at: 0) }
        for block in order {
            if let content = emptied[block] { try memory.write(content, to: block) }
        }
        try memory.readBack()
        if let content = contents[lengthBlock] { try memory.write(content, to: lengthBlock) }
        try memory.readBack()
    }

    private func staleBlocks(of contents: [Int: [UInt8]], in memory: Blocks) throws -> [Int] {
        let blocks = contents.keys.sorted()
        return try blocks.filter { try memory.read($0, through: blocks.last) != contents[$0] }
    }
}
