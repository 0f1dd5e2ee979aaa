import Bytes
import SmartCard

/// How a chip was opened.
package struct Access: Sendable {
    /// Nil for BAC.
    package let suite: PACESuite?

    package var cipher: Cipher { suite?.cipher ?? .tripleDES }
}

/// The way into one chip: it authenticates whenever there is no secure channel, and reads files through that.
final class ChipLink {
    static let selectApplication = APDU.select(Hex.literal("A0000002471001"), p2: 0x0C)
    private static let selectMasterFile = APDU(cla: 0, ins: 0xA4, p2: 0x0C, data: [0x3F, 0x00])

    /// Enough for a chip to object to each size of piece once.
    private static let mostFaults = 8

    let tap: any Tap
    let password: Password
    let entropy: Entropy
    var reader = FileReader()
    /// Set once a signature has been asked for with an extended length, which a reader may report as a removal.
    var avoidsExtendedSignature = false

    /// What the chip showed before it was opened, and how it then was.
    private(set) var cardAccess: (bytes: [UInt8]?, infos: SecurityInfos)?
    private(set) var access: Access?
    private(set) var mappingProof: PACE.Proof?
    private var channel: SecureChannel?
    private var faults = 0

    init(tap: any Tap, password: Password, entropy: Entropy) {
        (self.tap, self.password, self.entropy) = (tap, password, entropy)
    }

    func close() { (channel, faults) = (nil, 0) }

    /// The secure channel, with the application selected.
    func open() throws -> SecureChannel {
        while true {
            if let channel, channel.keys != nil { return channel }
            do { return try authenticate() } catch { try forgive(error) }
        }
    }

    /// Rethrows anything but a broken channel, and that too once it has happened too often.
    private func forgive(_ error: any Error) throws {
        guard error is SecureChannel.Broken, faults < Self.mostFaults else { throw error }
        faults += 1
    }

    private func authenticate() throws -> SecureChannel {
        reader.forgetSelection()
        // Some chips refuse this and have their master file selected anyway.
        if cardAccess != nil { _ = try tap.ask("SELECT_MASTER_FILE", Self.selectMasterFile) }
        let infos = try cardAccess?.infos ?? survey()

        guard let suite = infos.bestPACESuite else { return try openWithBAC() }
        do {
            return try openWithPACE(suite, namesGroup: infos.paceCount > 1)
        } catch {
            // The same password cannot be right for BAC when it was wrong for PACE.
            guard let failure = error as? PassportError, failure.kind != .wrongSecret, access?.suite == nil,
                case .mrzInformation = password
            else { throw error }
            do { return try openWithBAC() } catch { throw error.endsTap ? error : failure }
        }
    }

    /// Nil if the chip has no such file or withholds it. `progress` hears how much of it has come.
    func read(_ file: DocumentFile, progress: (_ done: Int, _ total: Int) -> Void = { _, _ in }) throws -> [UInt8]? {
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

    /// One step of a read. If the channel breaks, the next step opens a new one.
    func advance(_ file: DocumentFile) throws {
        let channel = try open()
        do { try reader.advance(file, on: channel, cipher: channel.keys?.cipher) } catch { try forgive(error) }
    }

    // MARK: Before the chip is open

    private func survey() throws -> SecurityInfos {
        var plain = FileReader()
        // Straight after a tap the master file is selected already, which saves a command.
        var bytes = try Self.readWhole(.cardAccess, with: &plain, on: tap)
        if bytes == nil {
            _ = try tap.ask("SELECT_MASTER_FILE", Self.selectMasterFile)
            plain = FileReader()
            bytes = try Self.readWhole(.cardAccess, with: &plain, on: tap)
        }
        let infos = bytes.flatMap { try? SecurityInfos(DocumentFile.cardAccess.content(of: $0)) } ?? SecurityInfos()
        reader.extendedAnswerSize = try announcedAnswerSize()
        cardAccess = (bytes, infos)
        return infos
    }

    /// From EF.ATR/INFO or the ATR (ISO 7816-4, 12.1.1.11 and 12.7.1). A chip that names no size is asked for 4 KB.
    private func announcedAnswerSize() throws -> Int? {
        let select = APDU(cla: 0, ins: 0xA4, p1: 0x02, p2: 0x0C, data: DocumentFile.capabilities.id.bigEndianBytes(2))
        var objects: [TLV] = []
        if try tap.ask("SELECT_FILE", select).status == .success {
            var file = ByteReader(
                try tap.exchange(Transmission("READ_BINARY", APDU(cla: 0, ins: 0xB0, le: 256).encoded)).data)
            while let object = try? TLV(from: &file) { objects.append(object) }
        }
        if let size = try? objects.first(where: { $0.tag == 0x7F66 })?.children.dropFirst().first?.integer {
            return size > 300 ? min(size, 65_535) : nil
        }
        let capabilities = objects[tag: 0x47] ?? tap.atr.cardCapabilities
        return capabilities?.dropFirst(2).first.flatMap { $0 & 0x40 == 0 ? nil : 4096 }
    }

    /// For the files beside the application, which a chip is free not to have.
    private static func readWhole(
        _ file: DocumentFile, with reader: inout FileReader, on channel: any CardChannel, cipher: Cipher? = nil
    ) throws -> [UInt8]? {
        do {
            while try !reader.isComplete(file) { try reader.advance(file, on: channel, cipher: cipher) }
            return reader.files[file]
        } catch {
            guard error is FileReader.Unavailable || error is PassportError else { throw error }
            reader.forget(file)
            return nil
        }
    }

    // MARK: Opening it

    private func openWithPACE(_ suite: PACESuite, namesGroup: Bool) throws -> SecureChannel {
        let (keys, proof) = try PACE(suite, on: tap, entropy: entropy).run(password: password, namesGroup: namesGroup)
        let channel = SecureChannel(over: tap, keys: keys)
        if proof != nil { _ = try Self.readWhole(.cardSecurity, with: &reader, on: channel, cipher: keys.cipher) }
        try select(on: channel)
        (self.channel, access, mappingProof) = (channel, Access(suite: suite), proof)
        return channel
    }

    private func openWithBAC() throws -> SecureChannel {
        try select(on: tap)
        guard case .mrzInformation = password else {
            guard try Passport.isPresent(on: tap) else {
                throw WrongCard.foreign(expected: Passport.name, status: .unknownInstruction)
            }
            throw PassportError(
                kind: .wrongSecret, message: "This chip offers no PACE, so it takes no CAN. Give its MRZ instead.")
        }
        do {
            let channel = SecureChannel(over: tap, keys: try BAC.run(on: tap, password: password, entropy: entropy))
            (self.channel, access) = (channel, Access(suite: nil))
            return channel
        } catch {
            // A card that does not know GET CHALLENGE accepts any SELECT.
            guard let status = (error as? PassportError)?.status, status.isUnknownCommand else { throw error }
            throw WrongCard.foreign(expected: Passport.name, status: status)
        }
    }

    private func select(on channel: any CardChannel) throws {
        reader.forgetSelection()
        let status = try channel.ask("SELECT_APPLICATION", Self.selectApplication).status
        guard status == .success else { throw WrongCard.foreign(expected: Passport.name, status: status) }
    }
}
