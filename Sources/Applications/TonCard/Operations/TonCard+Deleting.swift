import SmartCard

/// Deleting keys. The card closes the gap a little with each command, and cannot cancel once it has begun.
extension TonCard {
    /// Deletes a key of the keychain, and returns how many are left.
    public func deleteKey(_ id: [UInt8]) throws -> Int {
        try CardError.check(id.count, of: "id", isIn: Sizes.keyID)
        return try perform {
            try forgetUndeliveredCommit()
            try openKeychain()
            if let place = try progress.mayHaveCommitted ? placeOnReturn(of: id) : send(Wallet.keyPlace(of: id)) {
                knownState = nil
                progress.placeOfDeletedKey = place
                _ = try committing { try send(Wallet.beginDelete(of: place.index)) }
                try closeGap()
            }
            return try send(Wallet.keyCount)
        }
    }

    /// Finishes an interrupted delete, as other keychain operations do by themselves. Returns how many keys are left.
    public func finishDelete() throws -> Int {
        try perform {
            try openWallet()
            if !progress.mayHaveCommitted { try requireState(.deleting, code: "50003") }
            progress.mayHaveCommitted = true
            return try keyCount()
        }
    }

    /// Erases all keys of the keychain for good. It needs `expectedSerialNumber`.
    public func resetKeychain() throws {
        try Self.requireNamedCard(expectedSerialNumber, forcing: forcedGuards)
        try perform {
            try forgetUndeliveredCommit()
            if progress.mayHaveCommitted {
                guard try send(Wallet.keyCount) == 0 else { throw Self.mayHaveBeenRefilled }
            }
            // With no keys it is sent even so, since a torn reset can leave the card in the middle of a delete.
            try committing(eraseKeychain)
        }
    }

    /// During a delete: the bytes that must move, divided by 128.
    public func deleteByteMoves() throws -> Int {
        try perform {
            try openWallet()
            return try send(Wallet.byteMoveCount)
        }
    }

    /// During a delete: the keys that must move, divided by 12.
    public func deleteRecordMoves() throws -> Int {
        try perform {
            try openWallet()
            return try send(Wallet.recordMoveCount)
        }
    }

    func finishInterruptedDelete() throws {
        // A torn reset leaves a delete with no keys, and finishing that one would make the count negative.
        try send(Wallet.keyCount) == 0 ? eraseKeychain() : closeGap()
    }

    static let mayHaveBeenRefilled = FinalInterruption(
        .removal,
        reason: "Another program may have used it since, and stored what it holds now, so nothing more was erased.")

    /// Opens the wallet, and finds out whether an erasing command whose answer was lost ever arrived.
    ///
    /// Each protected command replaces the card's sault, so one that is still the same shows that none has.
    private func forgetUndeliveredCommit() throws {
        try openWallet()
        guard progress.mayHaveCommitted, !progress.hasCommitted else { return }
        if try applets.send(Wallet.sault) == progress.commitSault { progress.mayHaveCommitted = false }
    }

    /// Where the key is after a removal, if it still has to be deleted.
    ///
    /// A key under the same id may be a new one: another program can have finished the delete, and added it again.
    private func placeOnReturn(of id: [UInt8]) throws -> KeyPlace? {
        guard !progress.hasCommitted, let place = try find(id) else { return nil }
        // A key is added at the end. One that stands where it stood, with others behind it, was never deleted.
        guard place.index == progress.placeOfDeletedKey?.index, try place.index < send(Wallet.keyCount) - 1 else {
            throw Self.mayHaveBeenRefilled
        }
        return place
    }

    private func eraseKeychain() throws {
        knownState = nil
        try send(Wallet.resetKeychain)
        knownState = .active
    }

    private func closeGap() throws {
        knownState = nil
        let isLong = try repeatUntilDone(Wallet.moveKeyBytes, atMost: Sizes.keyStore.upperBound / 128 + 1) {
            connection.report(done: 0, total: 2, .deletingKey)
        }
        if isLong { connection.report(done: 1, total: 2, .deletingKey) }
        _ = try repeatUntilDone(Wallet.moveKeyRecords, atMost: Sizes.keyCount.upperBound / 12 + 1) {}
        if isLong { connection.report(done: 2, total: 2, .deletingKey) }
        knownState = .active
    }

    /// Asking the card how many rounds there will be would cost APDUs, so the work is only found to be long.
    private func repeatUntilDone(_ command: Command<Bool>, atMost rounds: Int, onceLong: () -> Void) throws -> Bool {
        let manyRounds = 4
        for round in 1...rounds {
            if round == manyRounds { onceLong() }
            if try send(command) { return round >= manyRounds }
        }
        throw CardError.badAnswer(to: command.name)
    }
}

extension Stage {
    fileprivate static let deletingKey = Stage("deletingKey", "Deleting the key")
}
