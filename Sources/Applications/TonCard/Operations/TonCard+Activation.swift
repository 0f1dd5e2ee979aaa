import LibCrypto
import SmartCard

/// What a new card shows, so that its activation data can be checked without spending a try.
public struct ActivationHashes: Sendable {
    /// SHA-256 of the common secret as the factory stored it.
    public let encryptedCommonSecret: [UInt8]
    /// SHA-256 of the password as the factory stored it.
    public let encryptedPassword: [UInt8]
    /// The card's.
    public let serialNumber: SerialNumber
}

extension TonCard {
    /// Where the wallet applet is in its life.
    public func state() throws -> AppletState {
        try perform {
            if expectedSerialNumber != nil { try openWallet() }
            return try readState()
        }
    }

    /// Reads the serial number.
    public func identify() throws -> SerialNumber {
        try perform {
            try openWallet()
            // Asking again lets the card itself say that it has none.
            return try serialNumber ?? applets.send(Wallet.serialNumber)
        }
    }

    /// The challenge that the next MAC must cover. The card's documents spell it so.
    public func sault() throws -> [UInt8] {
        try perform {
            try openWallet()
            return try send(Wallet.sault)
        }
    }

    /// SHA-256 of the password as the factory stored it. Only a new card tells.
    public func hashOfEncryptedPassword() throws -> [UInt8] { try readFromNewCard(Wallet.passwordHash) }

    /// SHA-256 of the common secret as the factory stored it. Only a new card tells.
    public func hashOfEncryptedCommonSecret() throws -> [UInt8] { try readFromNewCard(Wallet.commonSecretHash) }

    /// A new card's serial number and both of its hashes.
    public func hashes() throws -> ActivationHashes {
        try perform {
            ActivationHashes(
                encryptedCommonSecret: try hashOfEncryptedCommonSecret(),
                encryptedPassword: try hashOfEncryptedPassword(),
                serialNumber: try identify())
        }
    }

    /// As `hashes`, but first gives a card without a seed one, and the factory's PIN.
    public func generateSeedAndReadHashes() throws -> ActivationHashes {
        try perform {
            if try !openWalletIfSeeded() { try revealWallet() }
            try requireState(.new, code: "50001")
            return try hashes()
        }
    }

    /// Activates a new card, with a fresh seed and `pin`.
    ///
    /// Nothing is erased until the card has proved to be new and to fit the activation data, and the step that cannot be
    /// repeated comes last. A run that is cut short therefore leaves a card that the next run can start on.
    public func activate(_ password: ActivationPassword, commonSecret: [UInt8], pin: PIN) throws {
        try perform {
            let hadSeed = try openWalletIfSeeded()
            if !hadSeed {
                try keys.store.checkWritable()
                _ = try expectedSerialNumber.map(keys.store.record)
                try revealWallet()
            }
            if try hasActivated() { return try detectTornActivation() }
            try requireState(.new, code: "50001")
            try match(password, commonSecret: commonSecret)

            let key = try MACKey(password: password.bytes, commonSecret: commonSecret)
            try keys.put(key, trust: .activated, for: identify(), forcing: forcedGuards)
            if hadSeed { try replaceSeed() }
            // The factory PIN needs no guard here: a reset in this same transaction has set it, with all its tries.
            if pin != .factory { try applets.send(CoinManager.changePIN(from: .factory, to: pin)) }
            try sendPassword(password)
        }
    }

    /// Activates a new card as it is: its seed and its PIN stay, and no MAC key is stored.
    public func verifyPassword(_ password: ActivationPassword) throws {
        try perform {
            try openWallet()
            if try hasActivated() { return }
            try requireState(.new, code: "50001")
            guard try fits(password) else { throw Self.unfitPassword(named: "password", code: "40011") }
            try sendPassword(password)
        }
    }

    private func readFromNewCard(_ command: Command<[UInt8]>) throws -> [UInt8] {
        try perform {
            try openWallet()
            try requireState(.new, code: "50000")
            return try send(command)
        }
    }

    /// Both hashes depend on the password and the IV, so the common secret is to blame only if the password's hash fits.
    /// The code is that of the first hash to differ, as in the card's original API.
    private func match(_ password: ActivationPassword, commonSecret: [UInt8]) throws {
        let secretFits = try constantTimeEqual(send(Wallet.commonSecretHash), password.hashOfEncrypted(commonSecret))
        guard try fits(password) else {
            throw Self.unfitPassword(named: "authenticationPassword", code: secretFits ? "40011" : "40010")
        }
        guard !secretFits else { return }
        throw CardError(
            .wrongSecret(param: "commonSecret"),
            "The common secret is not this card's, though the other two values are. No try was spent.", code: "40010")
    }

    private func fits(_ password: ActivationPassword) throws -> Bool {
        try constantTimeEqual(send(Wallet.passwordHash), password.hashOfEncrypted(password.bytes))
    }

    private static func unfitPassword(named param: String, code: String) -> CardError {
        CardError(
            .wrongSecret(param: param),
            "The password or the initial vector is not this card's, and the card cannot tell which. No try was spent. "
                + "Check that both belong to this serial number.", code: code
        ).adding("orParam", "initialVector")
    }

    /// Gives a seed to a card that has none, since it shows nothing until then.
    private func revealWallet() throws {
        try replaceSeed()
        try openWallet()
    }

    private func replaceSeed() throws {
        try eraseSeed(effect: .firstOfPair)
        try applets.send(CoinManager.generateSeed(.factory))
    }

    private func sendPassword(_ password: ActivationPassword) throws {
        try applets.selectWallet()
        knownState = nil
        let serial = try identify()
        try keys.noteActivation(of: serial, hasEnded: false)
        try committing { try send(Wallet.verifyPassword(password)) }
        knownState = .active
        // The card is active whether or not this can be noted.
        try? keys.noteActivation(of: serial, hasEnded: true)
    }

    private func hasActivated() throws -> Bool { try progress.mayHaveCommitted && readState().isActivated }

    /// A card that lost power inside VERIFY_PASSWORD looks active. Only a MAC shows that it lacks its key.
    private func detectTornActivation() throws {
        do {
            try send(Wallet.keyCount)
        } catch  where (error as? CardError)?.kind == .guarded(.macFailures) {
            // The card is active, which is what was asked for. The first forced MAC will tell the rest.
        }
    }
}
