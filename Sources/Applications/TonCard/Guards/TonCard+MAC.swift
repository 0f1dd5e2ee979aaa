import SmartCard

/// Protected commands. Twenty wrong MACs in a row block a card for good, and its count cannot be read.
extension TonCard {
    /// A key that may be used on this card now.
    private struct UsableKey {
        let serial: SerialNumber
        /// The record's key, with the trust that an accepted MAC gives it.
        let stored: CardRecord.Key
        let isProven: Bool
        /// Whether a rejection may be due to a torn activation.
        let mayBeTorn: Bool
        let key: MACKey
    }

    /// The key that the card's key ids are made with.
    func macKey() throws -> MACKey { try usableKey().key }

    func sendProtected<Reply>(_ command: Command<Reply>) throws -> Reply {
        let usableKey = try usableKey()
        do {
            return try send(command, with: usableKey)
        } catch  where error.cardStatus == .wrongMAC && usableKey.mayBeTorn {
            // An accepted MAC under the zero key both proves the tear and gives the card its lost try back.
            let zeroed = CardRecord.Key(id: usableKey.stored.id, trust: .zeroed)
            _ = try send(
                Wallet.keyCount,
                with: UsableKey(
                    serial: usableKey.serial, stored: zeroed, isProven: false, mayBeTorn: false, key: .zero))
            throw Guard.zeroKey.refusal(because: Self.zeroKeyReason)
        }
    }

    /// Throws `wrongSecret` unless `key` comes from this card's activation data.
    ///
    /// A stored key that is known to fit settles that for nothing. Otherwise it takes a MAC, and `key` is not stored.
    package func checkActivationData(giving key: MACKey) throws {
        let serial = try identify()
        let mismatch = "The password and the common secret are not this card's. Check both against its activation data."
        if let known = try keys.store.record(for: serial).key, known.isKnownToFit {
            guard try known.id == key.id else {
                throw CardError(.wrongSecret(param: "authenticationPassword"), mismatch).adding(
                    "orParam", "commonSecret")
            }
            return
        }
        let state = try readState()
        guard state.isActivated else { throw CardError.wrongState(state, code: "50000") }
        let usableKey = UsableKey(
            serial: serial, stored: CardRecord.Key(id: try key.id, trust: .accepted), isProven: false, mayBeTorn: false,
            key: key)
        do {
            _ = try send(Wallet.keyCount, with: usableKey)
        } catch  where error.cardStatus == .wrongMAC {
            throw CardError(
                .wrongSecret(param: "authenticationPassword"),
                "\(mismatch) The card has counted a wrong MAC, and 20 in a row block it."
            ).adding("orParam", "commonSecret")
        }
    }

    private func send<Reply>(_ command: Command<Reply>, with usableKey: UsableKey) throws -> Reply {
        let sault = try applets.send(Wallet.sault)
        lastSault = sault
        let trailer = sault + (try usableKey.key.mac(command.apdu.data + sault))
        func book(_ verdict: StatusWord.MACVerdict) throws {
            try keys.book(verdict, on: usableKey.stored, for: usableKey.serial, wasCounted: !usableKey.isProven)
        }

        if !usableKey.isProven {
            try keys.count(for: usableKey.serial, forcing: forcedGuards)
        }
        return try guardingPIN(of: command) {
            let exchange: (sent: APDU, answer: ResponseAPDU)
            do {
                exchange = try applets.exchange(command, trailer: trailer)
            } catch let cancelled as Cancelled {
                try book(.unchecked)
                throw cancelled
            }
            let verdict = exchange.answer.status.macVerdict
            // What the card did must reach the host even if the disk has just failed. A count that stays is safe.
            if verdict == .rejected { try book(verdict) } else { try? book(verdict) }
            do { return try command.reply(from: exchange) } catch let error as CardError where error.kind == .missingKey
            {
                throw error.adding("serialNumber", usableKey.serial.description)
            }
        }
    }

    private func usableKey() throws -> UsableKey {
        let record = try serialNumber.map(keys.store.record)
        guard let serial = serialNumber, let record, let key = record.key else {
            let state = try readState()
            guard let serialNumber, state.isActivated else { throw CardError.wrongState(state, code: "50000") }
            throw CardError.noMACKey(for: serialNumber)
        }
        switch key.trust {
        case .rejected:
            throw CardError(
                .missingKey,
                "The MAC key for card \(serial) is suspended, because the card rejected it. "
                    + "Check the password and the common secret, and call ton.createKeyForHmac again.", code: "60000"
            ).adding("serialNumber", serial.description)
        case .zeroed:
            try Guard.zeroKey.refuse(unlessIn: forcedGuards, because: Self.zeroKeyReason)
        case .untested, .activated, .accepted:
            break
        }
        let secret = try storedKey(key.id, of: serial)
        let earned = CardRecord.Key(id: key.id, trust: key.trust == .zeroed ? .zeroed : .accepted)
        return UsableKey(
            serial: serial, stored: earned, isProven: key == earned && record.unprovenMACs == 0,
            mayBeTorn: record.mayBeTorn && key.trust != .zeroed, key: key.trust == .zeroed ? .zero : secret)
    }

    /// The store is asked once for each request, as it may have to unseal the key.
    private func storedKey(_ id: [UInt8], of serial: SerialNumber) throws -> MACKey {
        if let (knownID, key) = fetchedKey, knownID == id { return key }
        // Another worker may have deleted or replaced it since its record was read.
        guard let key = try keys.store.key(for: serial), try key.id == id else { throw CardError.noMACKey(for: serial) }
        fetchedKey = (id, key)
        return key
    }
}
