import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// One request's dealings with an OpenPGP card, of version 2 or 3.
package final class OpenPGPCard: CardSession {
    package static let name = ApplicationName("openpgp", card: "card with OpenPGP")
    /// The status in the termination state (OpenPGP card 3.4, 7.2.16).
    private static let terminated: StatusWord = 0x6285
    private static let terminatedError = CardError(
        .wrongState(.terminated),
        "The card's OpenPGP application is terminated. gpg --card-edit can reset it, which erases its keys.")

    /// What the card has said since anyone else last spoke to it.
    private struct Knowledge {
        var data: ApplicationData?
        /// The tries that came with `data`, which hold only until a PIN is sent.
        var prefetchedTries: Int?
        var keys: [KeyRole: RawPublicKey] = [:]
        var touches: [KeyRole: CardCommand.Touch] = [:]
        var kdf: KDF??
        var verifiedReferences: Set<UInt8> = []
    }

    private let applet: Applet
    private var known = Knowledge()
    private lazy var pinGuard = PINGuard(on: applet.connection, pinName: "OpenPGP") { [unowned self] in try readTries()
    }
    /// What the card is recognised by: its AID and its fingerprints, since some makers give all their cards one serial number.
    private var identity: [UInt8]?
    package private(set) var cardLabel = CardLabel()

    package init(on connection: CardConnection) {
        applet = Applet(Self.name, aids: [Hex.literal("D27600012401")], on: connection)
    }

    /// Throws `WrongCard` unless the card has the application, and `wrongState` if that is terminated.
    package func select() throws {
        _ = try applicationData()
    }

    /// Throws `WrongCard` unless the card has the `wanted` serial number.
    @discardableResult
    package func open(serialNumber wanted: String? = nil) throws -> ApplicationData {
        let data = try applicationData()
        try WrongCard.check(serialNumber: data.serialNumber, is: wanted)
        identity = identity ?? Self.identity(data)
        cardLabel = CardLabel(serialNumber: data.serialNumber)
        pinGuard.cardID = data.aid.hex
        applet.connection.confirmCard()
        return data
    }

    package func pinTriesLeft() throws -> Int {
        pinGuard.forgetTries()
        return try pinGuard.triesLeft()
    }

    // MARK: Keys

    /// A fingerprint does not tell: it is whatever a program has written there.
    package func hasKey(_ role: KeyRole) throws -> Bool { try keyTemplate(role) != nil }

    /// Nil for an empty slot.
    package func publicKey(_ role: KeyRole) throws -> RawPublicKey? {
        if let key = known.keys[role] { return key }
        guard let template = try keyTemplate(role) else { return nil }
        let slot = try applicationData()[role]
        guard let algorithm = slot.algorithm else {
            throw CardError(
                .unavailable,
                "The card's key to \(role) is \(slot.algorithmName). cardpipe uses RSA, P-256, P-384 and Ed25519.")
        }
        // The command is not sent again. It only lends its name to an error.
        known.keys[role] = try Command.publicKey(role, le: 1).parsing {
            try RawPublicKey(algorithm, template: template)
        }
        return known.keys[role]
    }

    package func describe(_ key: RawPublicKey, _ role: KeyRole) throws -> KeyFacts {
        let data = try applicationData()
        var facts = KeyFacts(
            key, serialNumber: data.serialNumber, needsPIN: true, needsTouch: try touch(for: role).map { $0 != .never })
        facts.maySign = role != .decrypt
        facts.mayDecrypt = role == .decrypt
        return facts
    }

    /// The private key's operation, after the PIN if the card needs that again.
    func privateKeyOperation(_ role: KeyRole, on input: [UInt8], pin: PINSource) throws -> [UInt8] {
        let data = try applicationData()
        // PW1 has one retry counter, and two references: 81 for PSO: CDS, and 82 for the rest (7.2.2).
        let reference: UInt8 = role == .sign ? 0x81 : 0x82
        if !known.verifiedReferences.contains(reference) { try verify(pin, as: reference) }
        if role == .sign, data.pwStatus.isGoodForOneSignature { known.verifiedReferences.remove(reference) }
        let le = try le(forAnswerOf: data[role].algorithm?.byteCount ?? 0)
        let command = Command.privateKeyOperation(role, on: input, le: le).awaiting(try touch(for: role) ?? .never)
        // Extended only if the card needs it: a reader that failed over one would cost a second PIN and touch.
        return try applet.send(command, length: data.apduLength == .extended ? .extended : .chained).data(of: command)
    }

    /// Nil for a card without a button. A YubiKey 4 tells its settings only when asked for each.
    private func touch(for role: KeyRole) throws -> CardCommand.Touch? {
        let data = try applicationData()
        guard data[role].touch == nil, data.hasButton else { return data[role].touch }
        if known.touches[role] == nil {
            let answer = try applet.send(Command.touchSetting(of: role))
            known.touches[role] = answer.data.first.map(ApplicationData.touch) ?? .possible
        }
        return known.touches[role]
    }

    /// The longest message that its Ed25519 keys sign.
    func maxMessageBytes() throws -> Int? {
        try applicationData().model?.has(.openPGPShortMessages) == true ? 256 : nil
    }

    private func keyTemplate(_ role: KeyRole) throws -> [UInt8]? {
        let data = try applicationData()
        let command = Command.publicKey(role, le: try le(forAnswerOf: (data[role].algorithm?.byteCount ?? 0) + 32))
        let answer = try applet.send(command, length: data.apduLength)
        // Older YubiKeys answer another status than 6A88 for an empty slot (OpenSC pull 1243).
        let isUnclaimed = data[role].fingerprint.allSatisfy { $0 == 0 }
        guard answer.status != .referencedDataNotFound, answer.status == .success || !isUnclaimed else { return nil }
        return try command.parsing { try TLV(parsing: answer.data(of: command)).expecting(0x7F49).value }
    }

    private func le(forAnswerOf size: Int) throws -> Int {
        let isExtended =
            try size > APDU.maxShortLe && applicationData().apduLength != .chained
            && applet.connection.carriesExtendedAPDUs
        return isExtended ? size : APDU.maxShortLe
    }

    // MARK: The PIN, PW1

    private func verify(_ source: PINSource, as reference: UInt8) throws {
        let kdf = try kdf()
        let longest = kdf == nil ? try applicationData().pwStatus.maxPW1Length : 127
        // A wrong PIN ends whatever was verified.
        let verifiedBefore = known.verifiedReferences
        known.verifiedReferences = []
        // An older card could take the logout for an empty PIN, and count it.
        let logout = try applicationData().canLogOut ? applet.logout(reference: reference, isReliable: true) : nil
        try source.verify(reference: reference, on: applet, under: pinGuard, logout: logout) { text in
            let pin = Array(text.utf8)
            guard pin.count >= 6, pin.count <= longest else {
                throw CardError(.badParam("pin"), "This card's PIN has 6 to \(longest) bytes. No try was spent.")
            }
            return try kdf?.apply(to: pin) ?? pin
        }
        known.verifiedReferences = verifiedBefore.union([reference])
    }

    private func kdf() throws -> KDF? {
        if let kdf = known.kdf { return kdf }
        let command = Command.kdf
        let answer = try applet.send(command)
        let isAbsent =
            try answer.status == .referencedDataNotFound
            || (answer.status != .success && !applicationData().announcesKDF)
        let kdf = isAbsent ? nil : try command.parsing { try KDF(parsing: answer.data(of: command)) }
        known.kdf = .some(kdf)
        return kdf
    }

    /// Reads PW1's retry counter.
    private func readTries() throws -> Int {
        if let tries = known.prefetchedTries.take() { return tries }
        let answer = try applet.sendExpectingSuccess(Command.pwStatus)
        return try Command.pwStatus.parsing { try PWStatus(parsing: answer).triesLeft }
    }

    private func applicationData() throws -> ApplicationData {
        if let data = known.data { return data }
        try selectUnlessTerminated()
        let command = Command.applicationData
        let answer = try applet.send(command)
        // A CanoKey says so only now.
        guard answer.status != Self.terminated else { throw Self.terminatedError }
        // This applet returns no FCI, so a card that accepts any SELECT shows itself only here.
        guard !answer.status.isUnknownCommand, answer.status != .referencedDataNotFound, answer != ResponseAPDU() else {
            throw WrongCard.foreign(expected: Self.name, status: answer.status)
        }
        let data = try command.parsing { try ApplicationData(parsing: answer.data(of: command)) }
        known.data = data
        known.prefetchedTries = data.pwStatus.triesLeft
        return data
    }

    private func selectUnlessTerminated() throws {
        do {
            guard try applet.select().status != Self.terminated else { throw Self.terminatedError }
        } catch WrongCard.foreign(let expected, .conditionsOfUseNotSatisfied) {
            // Some YubiKeys answer 6985 once terminated. So does a card that refuses every AID, even one that nobody has.
            let nobodysAID = CardCommand("SELECT", APDU.select(Hex.literal("F0FFFFFFFFFF")).encoded)
            guard try applet.connection.exchange(nobodysAID).status == .conditionsOfUseNotSatisfied else {
                throw Self.terminatedError
            }
            throw WrongCard.foreign(expected: expected, status: .conditionsOfUseNotSatisfied)
        }
    }

    // MARK: CardSession

    private static func identity(_ data: ApplicationData) -> [UInt8] {
        data.aid + KeyRole.allCases.flatMap { data[$0].fingerprint }
    }

    package var canRecogniseCard: Bool { identity != nil }

    package func recogniseCard() throws {
        forgetSelection()
        if let identity, try Self.identity(applicationData()) != identity { throw WrongCard.another }
    }

    package func forgetSelection() {
        applet.forgetSelection()
        known = Knowledge()
        pinGuard.forgetTries()
    }
}
