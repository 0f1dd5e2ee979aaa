import SmartCard

/// Deleting keys. The card closes the gap a little with each command, and cannot cancel once it has begun.
extension TonCard {
    /// Returns how many keys are left.
    package func deleteKey(_ id: [UInt8]) throws -> Int {
        try openKeychain()
        let place = try operation.mayHaveCommitted ? find(id) : send(Wallet.keyPlace(of: id))
        if let place {
            knownState = nil
            _ = try committing { try send(Wallet.beginDelete(of: place.index)) }
            try closeGap()
        }
        return try send(Wallet.keyCount)
    }

    /// Returns how many keys are left.
    package func finishDelete() throws -> Int {
        try openWallet()
        if !operation.mayHaveCommitted { try requireState(.deleting, code: "50003") }
        operation.mayHaveCommitted = true
        return try keyCount()
    }

    package func resetKeychain() throws {
        try openWallet()
        knownState = nil
        try send(Wallet.resetKeychain)
        knownState = .active
    }

    package func deleteByteMoves() throws -> Int {
        try openWallet()
        return try send(Wallet.byteMoveCount)
    }

    package func deleteRecordMoves() throws -> Int {
        try openWallet()
        return try send(Wallet.recordMoveCount)
    }

    func finishInterruptedDelete() throws {
        // A torn reset leaves a delete with no keys, and finishing that one would make the count negative.
        try send(Wallet.keyCount) == 0 ? resetKeychain() : closeGap()
    }

    private func closeGap() throws {
        knownState = nil
        let isLong = try repeatUntilDone(Wallet.moveKeyBytes, atMost: Sizes.keyStore.upperBound / 128 + 1) {
            link.tap.report(done: 0, total: 2, "Deleting the key")
        }
        if isLong { link.tap.report(done: 1, total: 2, "Deleting the key") }
        _ = try repeatUntilDone(Wallet.moveKeyRecords, atMost: Sizes.keyCount.upperBound / 12 + 1) {}
        if isLong { link.tap.report(done: 2, total: 2, "Deleting the key") }
        knownState = .active
    }

    /// Asking the card how many rounds there will be would cost APDUs, so the work is only found to be long.
    private func repeatUntilDone(_ command: Command<Bool>, atMost rounds: Int, onceLong: () -> Void) throws -> Bool {
        let manyRounds = 4
        for round in 1...rounds {
            if round == manyRounds { onceLong() }
            if try send(command) { return round >= manyRounds }
        }
        throw TonError.badAnswer(to: command.name)
    }
}
