import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// One request's dealings with a PIV card (NIST SP 800-73-4), with Yubico's extensions where it has them.
package final class PIVCard: CardSession {
    package static let name = ApplicationName("piv", card: "PIV card")
    /// Every Nitrokey 3 gives these.
    private static let nitrokeyVersion: [UInt8] = [6, 6, 6]
    private static let madeUpSerialNumber: [UInt8] = [0x00, 0x52, 0xF7, 0x43]

    /// What the card has said since anyone else last spoke to it.
    struct Knowledge {
        var serialNumber: String??
        var version: [UInt8]??
        /// Whether its answers to GET METADATA tell of its keys.
        var hasMetadata: Bool?
        var keys: [Slot: SlotKey] = [:]
        var pinReference: UInt8?
        var isVerified = false
        /// The key that has been proved.
        var managementKey: ManagementKey?
        /// From metadata that was read for another reason. They hold only until a PIN is sent.
        var prefetchedPINTries: Int?
        var prefetchedPUKTries: Int?
    }

    let applet: Applet
    var known = Knowledge()
    private(set) lazy var pinGuard = PINGuard(on: applet.connection, pinName: "PIV") { [unowned self] in try readTries()
    }
    private(set) lazy var pukGuard = PINGuard(on: applet.connection, pinName: "PIV PUK") { [unowned self] in
        try readPUKTries()
    }
    /// What the card is recognised by. Its serial number costs a command, which a signature does without.
    private var ownSerialNumber: String?
    var ownKey: (slot: Slot, key: RawPublicKey)?

    package init(on connection: CardConnection) {
        // The AID (SP 800-73-4, part 1, 2.2), cut in two ways: a Nitrokey 3 takes only the longer, and jcecard only the shorter.
        let aids = [Hex.literal("A00000030800001000"), Hex.literal("A000000308")]
        applet = Applet(Self.name, aids: aids, returnsFCI: true, on: connection)
    }

    /// Throws `WrongCard` unless the card has PIV, and the `wanted` serial number.
    package func open(serialNumber wanted: String? = nil) throws {
        try applet.select()
        try WrongCard.check(serialNumber: serialNumber(), is: wanted)
        applet.connection.confirmCard()
    }

    func version() throws -> [UInt8]? {
        if let version = known.version { return version }
        let answer = try applet.send(Command.version)
        let version = answer.status == .success && answer.data.count == 3 ? answer.data : nil
        known.version = version
        return version
    }

    /// Nil for a card without Yubico's extensions. Any that has them and is no Nitrokey passes for a YubiKey, so a trait
    /// that a wrong guess would make unsafe must be confirmed by metadata or by an attestation.
    func model() throws -> KeyModel? {
        try version().map { KeyModel($0 == Self.nitrokeyVersion ? .nitrokey : .yubico, firmware: $0) }
    }

    func serialNumber() throws -> String? {
        if let number = known.serialNumber { return number }
        let answer = try applet.send(Command.serialNumber)
        var reader = ByteReader(answer.data)
        let isReal = answer.status == .success && answer.data.count == 4 && answer.data != Self.madeUpSerialNumber
        let number = isReal ? String(try reader.integer(bytes: 4)) : nil
        known.serialNumber = number
        ownSerialNumber = ownSerialNumber ?? number
        return number
    }

    // MARK: Slots

    /// What the metadata says of a slot.
    enum Occupancy: Equatable {
        case empty
        case key(SlotKey)
        case untold
    }

    /// Nil if the card knows of none. Without metadata that proves nothing: a key need not have a certificate.
    package func key(in slot: Slot) throws -> SlotKey? {
        if let key = known.keys[slot] { return key }
        let key: SlotKey? =
            switch try occupancy(of: slot) {
            case .empty: nil
            case .key(let key): key
            case .untold: try keyOfCertificate(in: slot)
            }
        if let key { note(key, in: slot) }
        return key
    }

    package func certificate(in slot: Slot) throws -> StoredCertificate? {
        try certificate(inObject: slot.certificateObject)
    }

    /// A certificate is read only as far as its key, which spares an exchange for each 256 bytes after that.
    private func keyOfCertificate(in slot: Slot) throws -> SlotKey? {
        var command = Command.read(object: slot.certificateObject)
        command.isEnough = { SlotKey(startOfCertificateObject: $0) != nil }
        let answer = try applet.send(command)
        if answer.status == .success, let key = SlotKey(startOfCertificateObject: answer.data) { return key }
        return try Self.content(of: answer, to: command).map { object in
            try SlotKey(command.parsing { try StoredCertificate(parsing: object) }, in: slot)
        }
    }

    func note(_ key: SlotKey, in slot: Slot) {
        known.keys[slot] = key
        ownKey = ownKey ?? (slot, key.publicKey)
    }

    func occupancy(of slot: Slot) throws -> Occupancy {
        let (status, metadata) = try metadata(of: slot.number)
        let key = try Command.metadata(of: slot.number).parsing { try metadata.flatMap { try SlotKey($0, in: slot) } }
        if let key { return .key(key) }
        guard metadata != nil || status == .referencedDataNotFound || status == .fileNotFound else { return .untold }
        // A card that tells of no key may say the same of one that it has, so it must tell of a key that every card has.
        if known.hasMetadata == nil { _ = try self.metadata(of: Command.managementKeySlot) }
        return known.hasMetadata == true ? .empty : .untold
    }

    func metadata(of reference: UInt8) throws -> (status: StatusWord, metadata: Metadata?) {
        guard known.hasMetadata != false else { return (.instructionNotSupported, nil) }
        let command = Command.metadata(of: reference)
        let answer = try applet.send(command)
        // A Nitrokey 3 succeeds and says nothing, but for the policies of a key in 9E.
        let isTold = answer.status == .success && !answer.data.isEmpty
        let metadata = isTold ? try command.parsing { try Metadata(parsing: answer.data) } : nil
        if metadata?.algorithmCode != nil {
            known.hasMetadata = true
        } else if answer.status.isUnknownCommand || answer == ResponseAPDU() || reference == Command.managementKeySlot {
            known.hasMetadata = known.hasMetadata ?? false
        }
        return (answer.status, metadata)
    }

    func certificate(inObject id: Int) throws -> StoredCertificate? {
        try object(id).map { object in try Command.read(object: id).parsing { try StoredCertificate(parsing: object) } }
    }

    /// Nil if it is absent, or empty as CanoKey leaves one that was deleted.
    func object(_ id: Int) throws -> [UInt8]? {
        let command = Command.read(object: id)
        return try Self.content(of: applet.send(command), to: command)
    }

    private static func content(of answer: ResponseAPDU, to command: CardCommand) throws -> [UInt8]? {
        guard answer.status != .fileNotFound, answer.status != .referencedDataNotFound else { return nil }
        guard answer.status != .securityStatusNotSatisfied else {
            throw CardError(
                .declined, "The card keeps this closed, as an issued card does over NFC. Try a contact reader.",
                status: answer.status)
        }
        let content = try command.parsing { try TLV(parsing: answer.data(of: command)).expecting(0x53).value }
        return content.isEmpty ? nil : content
    }

    // MARK: CardSession

    package var cardLabel: CardLabel { CardLabel(serialNumber: ownSerialNumber) }

    package var canRecogniseCard: Bool { ownSerialNumber != nil || ownKey != nil }

    package func recogniseCard() throws {
        forgetSelection()
        // Two cards may share an imported key, and two makers a serial number, so both count.
        if let ownSerialNumber, try serialNumber() != ownSerialNumber { throw WrongCard.another }
        if let ownKey, try key(in: ownKey.slot)?.publicKey != ownKey.key { throw WrongCard.another }
    }

    package func forgetSelection() {
        applet.forgetSelection()
        known = Knowledge()
        pinGuard.forgetTries()
        pukGuard.forgetTries()
    }
}
