import SmartCard

/// Protected commands. Twenty wrong MACs in a row block a card for good, and its count cannot be read.
extension TonCard {
    /// A key that may be used on this card now.
    private struct Credential {
        let serial: SerialNumber
        /// The record's key, with the trust that an accepted MAC gives it.
        let stored: CardRecord.Key
        let isProven: Bool
        /// Whether a rejection may be due to a torn activation.
        let mayBeTorn: Bool
        let key: MACKey
    }

    /// The key that the card's key ids are made with.
    func macKey() throws -> MACKey { try credential().key }

    func sendProtected<Reply>(_ command: Command<Reply>) throws -> Reply {
        let credential = try credential()
        do {
            return try send(command, with: credential)
        } catch  where error.cardStatus == .wrongMAC && credential.mayBeTorn {
            // An accepted MAC under the zero key both proves the tear and gives the card its lost try back.
            let zeroed = CardRecord.Key(id: credential.stored.id, trust: .zeroed)
            _ = try send(
                Wallet.keyCount,
                with: Credential(
                    serial: credential.serial, stored: zeroed, isProven: false, mayBeTorn: false, key: .zero))
            throw Guard.zeroKey.refusal
        }
    }

    /// Throws `wrongSecret` unless `key` comes from this card's activation data.
    ///
    /// A stored key that is known to fit settles that for nothing. Otherwise it takes a MAC, and `key` is not stored.
    package func checkActivationData(giving key: MACKey) throws {
        let serial = try identify()
        let mismatch = "The password and the common secret are not this card's. Check both against its papers."
        if let known = try keys.store.record(for: serial).key, known.isKnownToFit {
            guard try known.id == key.id else { throw TonError(.wrongSecret, mismatch) }
            return
        }
        let state = try readState()
        guard state.isActivated else { throw TonError.wrongState(state, code: "50000") }
        let credential = Credential(
            serial: serial, stored: CardRecord.Key(id: try key.id, trust: .accepted), isProven: false, mayBeTorn: false,
            key: key)
        do {
            _ = try send(Wallet.keyCount, with: credential)
        } catch  where error.cardStatus == .wrongMAC {
            throw TonError(.wrongSecret, "\(mismatch) The card has counted a wrong MAC, and 20 in a row block it.")
        }
    }

    private func send<Reply>(_ command: Command<Reply>, with credential: Credential) throws -> Reply {
        let sault = try link.send(Wallet.sault)
        lastSault = sault
        let trailer = sault + (try credential.key.mac(command.apdu.data + sault))
        func book(_ verdict: StatusWord.MACVerdict) throws {
            try keys.book(verdict, on: credential.stored, for: credential.serial, wasCounted: !credential.isProven)
        }

        if !credential.isProven {
            try keys.count(for: credential.serial, forcing: operation.forced)
        }
        return try guardingPIN(of: command) {
            let exchange: (sent: APDU, answer: ResponseAPDU)
            do {
                exchange = try link.exchange(command, trailer: trailer)
            } catch let cancelled as Cancelled {
                try book(.unchecked)
                throw cancelled
            }
            let verdict = exchange.answer.status.macVerdict
            // What the card did must reach the host even if the disk has just failed. A count that stays is safe.
            if verdict == .rejected { try book(verdict) } else { try? book(verdict) }
            return try command.reply(from: exchange)
        }
    }

    private func credential() throws -> Credential {
        let record = try serialNumber.map(keys.store.record)
        guard let serial = serialNumber, let record, let key = record.key else {
            let state = try readState()
            guard let serialNumber, state.isActivated else { throw TonError.wrongState(state, code: "50000") }
            throw TonError.noKey(for: serialNumber)
        }
        switch key.trust {
        case .rejected:
            throw TonError(
                .missingKey,
                "The MAC key for card \(serial) is suspended, because the card rejected it. "
                    + "Check the password and the common secret, and call ton.createKeyForHmac again.", code: "60000")
        case .zeroed:
            try Guard.zeroKey.refuse(unlessIn: operation.forced)
        case .untested, .activated, .accepted:
            break
        }
        let secret = try storedKey(key.id, of: serial)
        let earned = CardRecord.Key(id: key.id, trust: key.trust == .zeroed ? .zeroed : .accepted)
        return Credential(
            serial: serial, stored: earned, isProven: key == earned && record.unprovenMACs == 0,
            mayBeTorn: record.mayBeTorn && key.trust != .zeroed, key: key.trust == .zeroed ? .zero : secret)
    }

    /// The store is asked once for each request, as it may have to unseal the key.
    private func storedKey(_ id: [UInt8], of serial: SerialNumber) throws -> MACKey {
        if let (knownID, key) = fetchedKey, knownID == id { return key }
        // Another worker may have deleted or replaced it since its record was read.
        guard let key = try keys.store.key(for: serial), try key.id == id else { throw TonError.noKey(for: serial) }
        fetchedKey = (id, key)
        return key
    }
}
