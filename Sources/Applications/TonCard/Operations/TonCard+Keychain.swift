import Bytes
import LibCrypto
import SmartCard

/// Reading and writing the keychain. Indexes shift, so every operation looks its key up by id in the same tap.
extension TonCard {
    /// How many keys the keychain holds.
    public func keyCount() throws -> Int { try askKeychain(Wallet.keyCount) }

    /// How many bytes the keychain's keys take.
    public func occupiedBytes() throws -> Int { try askKeychain(Wallet.occupiedSize) }

    /// How many bytes are left for keys.
    public func freeBytes() throws -> Int { try askKeychain(Wallet.freeSize) }

    /// The id and length of the key at a place.
    public func keyEntry(at index: Int) throws -> KeyEntry {
        try CardError.check(index, of: "index", isIn: Sizes.keyIndex)
        return try askKeychain(Wallet.keyEntry(at: index))
    }

    /// Where a key is, until the next delete.
    public func place(ofKey id: [UInt8]) throws -> KeyPlace {
        try CardError.check(id.count, of: "id", isIn: Sizes.keyID)
        return try askKeychain(Wallet.keyPlace(of: id))
    }

    /// Has the card check a key against its id.
    public func checkKey(_ id: [UInt8]) throws {
        try CardError.check(id.count, of: "id", isIn: Sizes.keyID)
        try askKeychain(Wallet.checkKey(id))
    }

    /// Throws unless a key of this size would fit.
    public func checkRoom(forKeyOfSize size: Int) throws {
        try CardError.check(size, of: "size", isIn: Sizes.key)
        try perform {
            try openKeychain(code: "50002")
            try send(Wallet.announceKey(size: size))
        }
    }

    /// The number of keys, and the bytes used and free.
    public func keychainUsage() throws -> KeychainUsage {
        try perform {
            let count = try keyCount()
            let occupied = try occupiedBytes()
            return KeychainUsage(
                keyCount: count, occupiedBytes: occupied, freeBytes: Sizes.keyStore.upperBound - occupied)
        }
    }

    /// Each key's id and length.
    public func keyEntries() throws -> [KeyEntry] {
        try perform {
            try each(of: Array(0..<keyCount()), Stage("listingKeys", "Listing the keys")) {
                try send(Wallet.keyEntry(at: $1))
            }
        }
    }

    /// Reads a key, and checks it against its id.
    public func key(_ id: [UInt8]) throws -> [UInt8] {
        try perform {
            let place = try place(ofKey: id)
            let key = try read(place.length, Stage("readingKey", "Reading the key")) {
                Wallet.keyPiece(of: place.index, $0)
            }
            guard constantTimeEqual(try macKey().mac(key), id) else { throw CardError.damagedKey }
            return key
        }
    }

    /// Stores a key of 1 to 8,192 bytes, and returns its id.
    public func addKey(_ key: [UInt8]) throws -> [UInt8] {
        try CardError.check(key.count, of: "key", isIn: Sizes.key)
        return try perform {
            try openKeychain(code: "50002")
            let id = try macKey().mac(key)
            if progress.mayHaveCommitted, try finishAdding(id) { return id }
            try send(Wallet.announceKey(size: key.count))
            try upload(.add, key, id: id)
            return id
        }
    }

    /// Overwrites a key with one of the same length, and returns the new id.
    ///
    /// A change that the power cut short leaves new bytes under the old id, which running it again mends.
    public func changeKey(_ oldID: [UInt8], to key: [UInt8]) throws -> [UInt8] {
        try CardError.check(key.count, of: "key", isIn: Sizes.key)
        try CardError.check(oldID.count, of: "oldID", isIn: Sizes.keyID)
        return try perform {
            try openKeychain(code: "50002")
            let id = try macKey().mac(key)
            if progress.mayHaveCommitted, try find(oldID) == nil, try find(id) != nil { return id }
            let place = try send(Wallet.keyPlace(of: oldID))
            guard place.length == key.count else {
                throw CardError(
                    .badParam("newKey"),
                    "The new key has \(key.count) bytes and the old one \(place.length), but a change keeps the length. "
                        + "Add the new key and delete the old one instead.", code: "30022")
            }
            try send(Wallet.beginChange(of: place.index))
            try upload(.change, key, id: id)
            return id
        }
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
        try perform {
            try openKeychain()
            return try send(command)
        }
    }

    /// Always from the first byte: the card does not tell how many it has received.
    private func upload(_ upload: Wallet.Upload, _ key: [UInt8], id: [UInt8]) throws {
        try each(of: key.pieces(of: Sizes.keyWritePiece), Stage("writingKey", "Writing the key")) { index, piece in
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
