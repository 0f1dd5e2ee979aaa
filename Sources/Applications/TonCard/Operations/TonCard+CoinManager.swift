import SmartCard

extension TonCard {
    /// The secure element's own id.
    public func chipSerialNumber() throws -> [UInt8] { try query(CoinManager.chipID) }

    /// How many PIN tries are left.
    public func pinTriesLeft() throws -> Int { try query(CoinManager.triesLeft) }

    /// How many PIN tries a card starts with.
    public func maxPINTries() throws -> Int { try query(CoinManager.maxTries) }

    /// Whether the card has a seed.
    public func hasSeed() throws -> Bool { try query(CoinManager.hasSeed) }

    /// The card's label.
    public func label() throws -> [UInt8] { try query(CoinManager.label) }

    /// The secure element's version, as the card gives it.
    public func chipVersion() throws -> [UInt8] { try query(CoinManager.version) }

    /// The chip's report of its free memory, as the card gives it.
    public func freeMemory() throws -> [UInt8] { try query(CoinManager.freeMemory) }

    /// The chip's list of applications, as the card gives it.
    public func applications() throws -> [UInt8] { try query(CoinManager.applications) }

    /// Sets the label, of 32 bytes.
    public func setLabel(_ label: [UInt8]) throws {
        try CardError.check(label.count, of: "label", isIn: 32...32)
        try inOneTap {
            try openForWriting()
            try applets.send(CoinManager.setLabel(label))
        }
    }

    /// Changes the PIN. A wrong `old` one spends a try.
    public func changePIN(from old: PIN, to new: PIN) throws {
        try inOneTap {
            try openForWriting()
            let advice = "Either PIN may hold now. ton.getRemainingPinTries shows how many tries there are to find out."
            try send(CoinManager.changePIN(from: old, to: new).persistent(advice: advice))
            if new != old { pinGuard.forgetRejections() }
        }
    }

    /// Makes a seed on a card that has none.
    public func generateSeed(pin: PIN) throws {
        try inOneTap {
            try openWalletIfSeeded()
            try send(CoinManager.generateSeed(pin))
            if expectedSerialNumber != nil { try openWallet() }
        }
    }

    /// Erases the seed for good, and sets the factory's PIN. It needs `expectedSerialNumber`.
    public func resetWallet() throws {
        try Self.requireNamedCard(expectedSerialNumber, forcing: forcedGuards)
        try inOneTap {
            try openWalletIfSeeded()
            try eraseSeed(effect: .persistent)
        }
    }

    func eraseSeed(effect: CardCommand.Effect) throws {
        try learnChipID()
        var command = CoinManager.resetWallet
        command.effect = effect
        try applets.send(command)
        pinGuard.forgetRejections()
    }

    /// Any GlobalPlatform card answers at the CoinManager's AID, so a write first makes sure of the wallet.
    private func openForWriting() throws {
        if expectedSerialNumber == nil { try openWalletIfSeeded() } else { try openWallet() }
    }

    private func query<Reply>(_ command: Command<Reply>) throws -> Reply {
        try inOneTap {
            if expectedSerialNumber != nil { try openWallet() }
            do {
                return try applets.send(command)
            } catch let error as CardError {
                // Any GlobalPlatform card answers at this AID. If it is a foreign one, this throws `WrongCard` instead.
                try openWalletIfSeeded()
                throw error
            }
        }
    }

    private func inOneTap<Value>(_ body: () throws -> Value) throws -> Value {
        try perform { try withoutResuming(because: "A CoinManager command is not repeated unasked. Call again.", body) }
    }
}
