import SmartCard

/// How a chip was opened.
package struct Access: Sendable {
    /// Nil for BAC.
    package let suite: PACESuite?

    package var cipher: Cipher { suite?.cipher ?? .tripleDES }
}

/// The way into one chip: it authenticates whenever there is no secure channel, and reads files through that.
final class ChipAccess {
    /// Enough for a chip to break the channel once over each read length.
    private static let maxFaults = 8

    let connection: CardConnection
    let password: Password
    let random: RandomSource
    private let plain: PlainChannel
    private var reader = FileReader()
    let sender: KeyAgreementSender
    /// Set once a signature has been asked for with an extended length, which a reader may fail over.
    var hasAskedForExtendedSignature = false

    /// What the chip showed before it was opened, and how it then was.
    private(set) var masterFile: MasterFileInfo?
    private(set) var access: Access?
    private(set) var mappingProof: PACE.Proof?
    private var channel: SecureChannel?
    private var faults = 0

    init(connection: CardConnection, password: Password, random: RandomSource) {
        self.connection = connection
        plain = PlainChannel(on: connection)
        sender = KeyAgreementSender { connection.carriesExtendedAPDUs }
        self.password = password
        self.random = random
    }

    /// Read as part of PACE's chip authentication mapping, and only then.
    var cardSecurity: [UInt8]? { reader.files[.cardSecurity] }

    func close() {
        channel = nil
        faults = 0
    }

    /// The secure channel, with the application selected.
    func open() throws -> SecureChannel {
        while true {
            if let channel, channel.keys != nil { return channel }
            do { return try plain.gettingOverStaleSession(authenticate) } catch { try tolerateBrokenChannel(error) }
        }
    }

    /// Opens a chip that was just presented, and throws unless it is the one from before.
    ///
    /// Two documents can share a password, a CAN above all, so the SOD must begin as it did.
    func reopen() throws {
        close()
        _ = try open()
        guard let known = reader.files[.sod] else { return }
        let earlier = reader
        defer { reader.restoreFiles(from: earlier) }
        reader.forget(.sod)
        while reader.files[.sod] == nil { try advance(.sod) }
        guard let start = reader.files[.sod], known.starts(with: start) || start.starts(with: known) else {
            throw WrongCard.another
        }
    }

    // MARK: Reading

    /// Nil if the chip has no such file or withholds it. `progress` hears how much of it has come.
    func read(_ file: LDSFile, progress: (_ done: Int, _ total: Int) -> Void = { _, _ in }) throws -> [UInt8]? {
        while try !reader.isComplete(file) {
            do {
                try advance(file)
            } catch is FileReader.Unavailable {
                reader.forget(file)
                return nil
            }
            if let size = try reader.size(of: file) { progress(reader.files[file]?.count ?? 0, size) }
        }
        return reader.files[file]
    }

    /// Starts a file afresh on this very channel, with no second try if that breaks.
    func beginReading(_ file: LDSFile, on channel: SecureChannel) throws {
        reader.forget(file)
        try reader.advance(file, on: channel, cipher: channel.keys?.cipher)
    }

    /// One step of a read. If the channel breaks, the next step opens a new one.
    private func advance(_ file: LDSFile) throws {
        let channel = try open()
        do { try reader.advance(file, on: channel, cipher: channel.keys?.cipher) } catch {
            try tolerateBrokenChannel(error)
        }
    }

    /// Rethrows anything but a broken channel, and that too once it has happened too often.
    private func tolerateBrokenChannel(_ error: any Error) throws {
        guard error is SecureChannel.Broken, faults < Self.maxFaults else { throw error }
        faults += 1
    }

    // MARK: Authenticating

    private func authenticate() throws -> SecureChannel {
        reader.forgetSelection()
        if masterFile != nil { try plain.selectMasterFile() }
        let infos = try masterFile?.infos ?? readMasterFile().infos

        guard let suite = infos.bestPACESuite else { return try openWithBAC() }
        do {
            return try openWithPACE(suite, namesGroup: infos.paceCount > 1)
        } catch {
            // The same password cannot be right for BAC when it was wrong for PACE.
            guard let failure = error as? CardError, !failure.isWrongSecret, access?.suite == nil,
                case .mrzInformation = password
            else { throw error }
            do { return try openWithBAC() } catch {
                throw error.interruptsOperation || error is PlainChannel.Restart ? error : failure
            }
        }
    }

    private func readMasterFile() throws -> MasterFileInfo {
        let masterFile = try MasterFileInfo(
            on: plain, atr: connection.atr, readerCarriesExtendedAPDUs: connection.carriesExtendedAPDUs)
        self.masterFile = masterFile
        reader.readLength.extendedAnswerSize = masterFile.extendedAnswerSize
        return masterFile
    }

    private func openWithPACE(_ suite: PACESuite, namesGroup: Bool) throws -> SecureChannel {
        let (keys, proof) = try runPACE(suite, namesGroup: namesGroup)
        let channel = SecureChannel(over: connection, keys: keys)
        if proof != nil { _ = try reader.readIfPossible(.cardSecurity, on: channel, cipher: keys.cipher) }
        try select(on: channel)
        self.channel = channel
        access = Access(suite: suite)
        mappingProof = proof
        return channel
    }

    private func runPACE(_ suite: PACESuite, namesGroup: Bool) throws -> (keys: SecureMessaging, proof: PACE.Proof?) {
        let pace = PACE(suite, on: plain, random: random, sender: sender)
        while true {
            let adaptations = sender.adaptations
            do { return try pace.run(password: password, namesGroup: namesGroup) } catch let failure as CardError {
                guard sender.adaptations > adaptations, !failure.isWrongSecret else { throw failure }
            }
        }
    }

    private func openWithBAC() throws -> SecureChannel {
        try select(on: plain)
        guard case .mrzInformation = password else {
            guard try Passport.isPresent(on: connection) else {
                throw WrongCard.foreign(expected: Passport.name, status: .instructionNotSupported)
            }
            throw CardError(
                .wrongSecret(param: "can"), "This chip offers no PACE, so it takes no CAN. Give its MRZ instead.")
        }
        do {
            let channel = SecureChannel(
                over: connection, keys: try BAC.run(on: plain, password: password, random: random))
            self.channel = channel
            access = Access(suite: nil)
            return channel
        } catch {
            // A card that does not know GET CHALLENGE accepts any SELECT.
            guard let status = error.cardStatus, status.isUnknownCommand else { throw error }
            throw WrongCard.foreign(expected: Passport.name, status: status)
        }
    }

    private func select(on channel: any CardChannel) throws {
        reader.forgetSelection()
        let status = try channel.selectApplication()
        guard status == .success else { throw WrongCard.foreign(expected: Passport.name, status: status) }
    }
}
