import Bytes
import LibCrypto
import SmartCard

/// Reading and writing the keychain. Indexes shift, so every operation looks its key up by id in the same tap.
extension TonCard {
    package func keyCount() throws -> Int { try askKeychain(Wallet.keyCount) }
    package func occupiedBytes() throws -> Int { try askKeychain(Wallet.occupiedSize) }
    package func freeBytes() throws -> Int { try askKeychain(Wallet.freeSize) }
    package func keyEntry(at index: Int) throws -> KeyEntry { try askKeychain(Wallet.keyEntry(at: index)) }
    package func place(ofKey id: [UInt8]) throws -> KeyPlace { try askKeychain(Wallet.keyPlace(of: id)) }
    package func checkKey(_ id: [UInt8]) throws { try askKeychain(Wallet.checkKey(id)) }

    package func checkRoom(forKeyOfSize size: Int) throws {
        try openKeychain(code: "50002")
        try send(Wallet.announceKey(size: size))
    }

    package func keychainUsage() throws -> KeychainUsage {
        let count = try keyCount()
        let occupied = try occupiedBytes()
        return KeychainUsage(keyCount: count, occupiedBytes: occupied, freeBytes: Sizes.keyStore.upperBound - occupied)
    }

    package func keyEntries() throws -> [KeyEntry] {
        try each(of: Array(0..<keyCount()), "Listing the keys") { try send(Wallet.keyEntry(at: $1)) }
    }

    package func key(_ id: [UInt8]) throws -> [UInt8] {
        let place = try place(ofKey: id)
        let key = try read(place.length, "Reading the key") { Wallet.keyPiece(of: place.index, $0) }
        guard constantTimeEqual(try macKey().mac(key), id) else { throw TonError.damagedKey }
        return key
    }

    /// Returns the key's id.
    package func addKey(_ key: [UInt8]) throws -> [UInt8] {
        try openKeychain(code: "50002")
        let id = try macKey().mac(key)
        if operation.mayHaveCommitted, try finishAdding(id) { return id }
        try send(Wallet.announceKey(size: key.count))
        try upload(.add, key, id: id)
        return id
    }

    /// Overwrites a key with one of the same length, and returns the new id.
    ///
    /// A change that the power cut short leaves new bytes under the old id, which running it again mends.
    package func changeKey(_ oldID: [UInt8], to key: [UInt8]) throws -> [UInt8] {
        try openKeychain(code: "50002")
        let id = try macKey().mac(key)
        if operation.mayHaveCommitted, try find(oldID) == nil, try find(id) != nil { return id }
        let place = try send(Wallet.keyPlace(of: oldID))
        guard place.length == key.count else {
            throw TonError(
                .wrongKeyLength,
                "The new key has \(key.count) bytes and the old one \(place.length), but a change keeps the length. "
                    + "Add the new key and delete the old one instead.", code: "30022")
        }
        try send(Wallet.beginChange(of: place.index))
        try upload(.change, key, id: id)
        return id
    }

    /// Opens the wallet and finishes any interrupted delete, during which the card lists and reads wrongly.
    func openKeychain(code: String = "50000") throws {
        try openWallet()
        if try readState() == .deleting { try finishInterruptedDelete() }
        try requireState(.active, code: code)
    }

    func find(_ id: [UInt8]) throws -> KeyPlace? {
        do {
            return try send(Wallet.keyPlace(of: id))
        } catch  where error.cardStatus == .noSuchKey {
            return nil
        }
    }

    private func askKeychain<Reply>(_ command: Command<Reply>) throws -> Reply {
        try openKeychain()
        return try send(command)
    }

    /// Always from the first byte: the card does not tell how many it has received.
    private func upload(_ upload: Wallet.Upload, _ key: [UInt8], id: [UInt8]) throws {
        try each(of: key.pieces(of: Sizes.keyWritePiece), "Writing the key") { index, piece in
            try send(Wallet.piece(of: upload, piece, isFirst: index == 0))
        }
        _ = try committing { try send(Wallet.commit(upload, id: id)) }
    }

    /// Repeats a commit whose answer was lost, and returns whether the key is now stored.
    ///
    /// The card keeps an upload until it has accepted it. So this saves sending the key again, and it tells a key
    /// that this operation added from one that was there before.
    private func finishAdding(_ id: [UInt8]) throws -> Bool {
        do {
            try send(Wallet.commit(.add, id: id))
            return true
        } catch  where error.cardStatus != nil && error.cardStatus != .duplicateKey {
            return try find(id) != nil
        }
    }
}
