import SmartCard

/// The blocks that a message takes, as they are and as they will be.
struct WritePlan {
    /// The one byte that makes the message count, whatever follows it.
    struct Commit: Equatable {
        let address: Int
        /// While it has this value the tag shows no message: zero for a TLV's length, or a terminator for its type.
        let neutralValue: UInt8
    }

    let commit: Commit
    var old: [Int: [UInt8]] = [:]
    var new: [Int: [UInt8]] = [:]

    /// Takes the old message over from before a removal, if the tag is still as that plan's first write left it.
    mutating func inheritOld(from earlier: WritePlan?, in memory: Blocks) throws {
        guard let earlier, earlier.commit == commit, try isNeutral(memory) else { return }
        old = earlier.old
    }

    func carryOut(in memory: Blocks, checking check: (Int) throws -> Void) throws {
        let stale = try staleBlocks(of: new, in: memory)
        guard !stale.isEmpty else { return }
        for block in [commit.address / memory.size] + stale { try check(block) }
        do {
            try write(new, in: memory)
        } catch let refusal as CardError {
            // Not every lock can be seen beforehand, and the old message must not be lost to one.
            try? write(old, in: memory)
            throw refusal
        }
    }

    /// The commit byte goes neutral, then comes the rest, and last that byte. That write changes one byte alone, so even
    /// a tear in the middle of it leaves the tag empty or new.
    private func write(_ contents: [Int: [UInt8]], in memory: Blocks) throws {
        let (commitBlock, offset) = commit.address.quotientAndRemainder(dividingBy: memory.size)
        var emptied = contents
        emptied[commitBlock]?[offset] = commit.neutralValue
        var order = try staleBlocks(of: emptied, in: memory)
        if try !isNeutral(memory) { order.insert(commitBlock, at: 0) }
        for block in order {
            if let content = emptied[block] { try memory.write(content, to: block) }
        }
        try memory.readBack()
        if let content = contents[commitBlock] { try memory.write(content, to: commitBlock) }
        try memory.readBack()
    }

    private func isNeutral(_ memory: Blocks) throws -> Bool {
        try memory.read(commit.address / memory.size)[commit.address % memory.size] == commit.neutralValue
    }

    private func staleBlocks(of contents: [Int: [UInt8]], in memory: Blocks) throws -> [Int] {
        let blocks = contents.keys.sorted()
        return try blocks.filter { try memory.read($0, through: blocks.last) != contents[$0] }
    }
}
