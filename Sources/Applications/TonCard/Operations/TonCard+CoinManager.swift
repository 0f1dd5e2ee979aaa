import SmartCard

extension TonCard {
    package func chipSerialNumber() throws -> [UInt8] { try query(CoinManager.chipID) }
    package func pinTriesLeft() throws -> Int { try query(CoinManager.triesLeft) }
    package func maxPINTries() throws -> Int { try query(CoinManager.maxTries) }
    package func hasSeed() throws -> Bool { try query(CoinManager.hasSeed) }
    package func label() throws -> [UInt8] { try query(CoinManager.label) }
    package func chipVersion() throws -> [UInt8] { try query(CoinManager.version) }
    package func freeMemory() throws -> [UInt8] { try query(CoinManager.freeMemory) }
    package func applications() throws -> [UInt8] { try query(CoinManager.applications) }

    package func setLabel(_ label: [UInt8]) throws {
        try inOneTap {
            try openForWriting()
            try link.send(CoinManager.setLabel(label))
        }
    }

    package func changePIN(from old: PIN, to new: PIN) throws {
        try inOneTap {
            try openForWriting()
            let advice = "Either PIN may hold now. ton.getRemainingPinTries shows how many tries there are to find out."
            try send(CoinManager.changePIN(from: old, to: new).persistent(advice: advice))
            if new != old { pinGuard.forgetRejections() }
        }
    }

    package func generateSeed(pin: PIN) throws {
        try inOneTap {
            try openWalletIfSeeded()
            try send(CoinManager.generateSeed(pin))
            if operation.serialNumber != nil { try openWallet() }
        }
    }

    package func resetWallet() throws {
        try inOneTap {
            try openWalletIfSeeded()
            try eraseSeed(effect: .persistent)
        }
    }

    func eraseSeed(effect: CardCommand.Effect) throws {
        try bindToChip()
        var command = CoinManager.resetWallet
        command.effect = effect
        try link.send(command)
        pinGuard.forgetRejections()
    }

    /// Any GlobalPlatform card answers at the CoinManager's AID, so a write first makes sure of the wallet.
    private func openForWriting() throws {
        if operation.serialNumber == nil { try openWalletIfSeeded() } else { try openWallet() }
    }

    private func query<Reply>(_ command: Command<Reply>) throws -> Reply {
        try inOneTap {
            if operation.serialNumber != nil { try openWallet() }
            do {
                return try link.send(command)
            } catch let error as TonError {
                // Throws in turn if this is some other GlobalPlatform card.
                try openWalletIfSeeded()
                throw error
            }
        }
    }

    private func inOneTap<Value>(_ body: () throws -> Value) throws -> Value {
        try withoutResuming(because: "A CoinManager command is not repeated unasked. Call again.", body)
    }
}
