import SmartCard

/// A TON Labs NFC security card, with the guards that keep a mistake from wiping or blocking it.
///
/// It stays with the first card that it identifies. If that leaves during an operation, the operation goes on when it is
/// back, and nothing that changes the card is done twice. Failures are `CardError`s.
public final class TonCard: CardSession {
    /// What one operation has sent, so that its next run after a removal can ask the card what became of it.
    final class Progress {
        /// Whether the one command that makes the operation's change may have reached the card.
        var mayHaveCommitted = false
        /// Whether the card has answered that command, so that the change has certainly begun.
        var hasCommitted = false
        /// The sault that this command was sent with, if it is a protected one.
        var commitSault: [UInt8]?
        var placeOfDeletedKey: KeyPlace?
        /// Of the recovery data.
        var hashOfErasedData: [UInt8]?
    }

    package static let name = ApplicationName("ton", card: "TON card")

    /// The card that is meant. Any other is a `WrongCard`. Operations that erase insist on it.
    public var expectedSerialNumber: SerialNumber?
    /// The guards that later operations override.
    public var forcedGuards: Set<Guard> = []

    let connection: CardConnection
    let applets: AppletSelection
    let keys: MACKeyGuard
    let pinGuard: PINGuard

    /// What tells this card from others. A card without a seed shows only its chip id.
    package private(set) var serialNumber: SerialNumber? { didSet { pinGuard.cardID = serialNumber?.description } }
    private var chipID: [UInt8]?

    /// Remembered only while nobody else can have changed it.
    var knownState: AppletState?
    /// The sault of the latest protected command.
    var lastSault: [UInt8]?
    var fetchedKey: (id: [UInt8], key: MACKey)?

    /// `keys` holds the MAC key that signing and the keychain need. An activation puts it there.
    public convenience init(
        on connection: CardConnection, keys: any MACKeyStore, expecting serialNumber: SerialNumber? = nil
    ) {
        self.init(on: connection, keyGuard: MACKeyGuard(keys))
        expectedSerialNumber = serialNumber
    }

    package init(on connection: CardConnection, keyGuard keys: MACKeyGuard) {
        self.connection = connection
        applets = AppletSelection(connection: connection)
        self.keys = keys
        pinGuard = PINGuard(on: connection, pinName: "ton") { [applets] in try applets.send(CoinManager.triesLeft) }
    }

    var progress: Progress { connection.perCard.note(Progress.init) }

    /// Every public operation goes through here, and so gets over a removal.
    func perform<Value>(_ operation: () throws -> Value) throws -> Value {
        try connection.perform {
            if connection.takeOver(for: self) { forgetCard() }
            return try operation()
        }
    }

    private func forgetCard() {
        forgetSelection()
        serialNumber = nil
        chipID = nil
        fetchedKey = nil
    }

    /// Whether the card is a TON card, by harmless commands.
    package static func isPresent(on connection: CardConnection) throws -> Bool {
        let applets = AppletSelection(connection: connection)
        do {
            // Some cards accept any SELECT, so it takes an answer from the wallet itself.
            if try applets.selectWalletIfSeeded() { _ = try applets.send(Wallet.state) }
            return true
        } catch is WrongCard, is CardError {
            return false
        }
    }

    // MARK: Surviving a removal

    package var cardLabel: CardLabel { CardLabel(serialNumber: serialNumber?.description) }

    package var canRecogniseCard: Bool { serialNumber != nil || chipID != nil }

    package func forgetSelection() {
        applets.forgetSelection()
        pinGuard.forgetTries()
        knownState = nil
    }

    package func recogniseCard() throws {
        forgetSelection()
        guard canRecogniseCard else { return }
        if try applets.selectWalletIfSeeded(), let serialNumber {
            guard try readSerialNumber() == serialNumber else { throw WrongCard.another }
        } else {
            guard let chipID, try applets.send(CoinManager.chipID) == chipID else { throw WrongCard.another }
        }
    }

    /// Reads the chip's id, by which the card can still be recognised once it has no seed.
    func learnChipID() throws {
        if chipID == nil { chipID = try applets.send(CoinManager.chipID) }
    }

    /// Runs the step that makes the operation's change, and notes that it may have, for a later run to check.
    func committing<Value>(_ step: () throws -> Value) throws -> Value {
        do {
            let value = try step()
            progress.mayHaveCommitted = true
            progress.hasCommitted = true
            return value
        } catch {
            if let unanswered = applets.unanswered, unanswered != Wallet.sault.name {
                progress.mayHaveCommitted = true
                progress.commitSault = lastSault
            }
            throw error
        }
    }

    // MARK: Knowing the card

    /// Selects the wallet, learns the card's serial number, and holds it against the one that the host named.
    func openWallet() throws {
        if serialNumber == nil { serialNumber = try readSerialNumber() }
        try checkSerialNumber()
    }

    /// As `openWallet`, but lets a card without a seed pass, which can show no serial number. Returns which it is.
    @discardableResult
    func openWalletIfSeeded() throws -> Bool {
        let hasSeed = try applets.selectWalletIfSeeded()
        if hasSeed {
            try openWallet()
        } else if serialNumber != nil {
            try checkSerialNumber()
        } else {
            connection.confirmCard()
        }
        return hasSeed
    }

    private func checkSerialNumber() throws {
        guard expectedSerialNumber == nil || expectedSerialNumber == serialNumber else { throw WrongCard.another }
        connection.confirmCard()
    }

    /// Nil for a card that the factory has not given one.
    private func readSerialNumber() throws -> SerialNumber? {
        do {
            return try sendAllowedInEveryState(Wallet.serialNumber)
        } catch  where error.cardStatus == .noSerialNumber {
            return nil
        }
    }

    func readState() throws -> AppletState {
        let state = try knownState ?? sendAllowedInEveryState(Wallet.state)
        knownState = state
        return state
    }

    func requireState(_ state: AppletState, code: String) throws {
        let actual = try readState()
        guard actual == state else { throw CardError.wrongState(actual, code: code) }
    }

    /// Every wallet knows such a command. A card that does not is a foreign one that accepts any SELECT.
    private func sendAllowedInEveryState<Reply>(_ command: Command<Reply>) throws -> Reply {
        do {
            return try applets.send(command)
        } catch {
            guard let status = error.cardStatus, status.isUnknownCommand else {
                throw error
            }
            throw WrongCard.foreign(expected: Self.name, status: status)
        }
    }

    // MARK: Sending

    /// Sends a command to the identified card, under the guards that it needs: the MAC's, and the PIN's.
    @discardableResult
    func send<Reply>(_ command: Command<Reply>) throws -> Reply {
        try admitPIN(of: command)
        do {
            if command.isProtected { return try sendProtected(command) }
            return try guardingPIN(of: command) { try applets.send(command) }
        } catch {
            guard error.cardStatus == .instructionNotSupported, var error = error as? CardError else { throw error }
            // Asking for the state beforehand would cost every call an APDU; here it only improves the message.
            if let state = try? readState() { error.message = state.objection }
            throw error
        }
    }

    /// Runs `step` on each piece of some long work, and tells the user how far it has come.
    @discardableResult
    func each<Piece, Value>(
        of pieces: [Piece], _ stage: Stage, _ step: (_ index: Int, Piece) throws -> Value
    ) rethrows -> [Value] {
        try pieces.enumerated().map { index, piece in
            let value = try step(index, piece)
            if pieces.count >= 4 { connection.report(done: index + 1, total: pieces.count, stage) }
            return value
        }
    }

    /// Reads `length` bytes in the largest pieces that the card gives.
    func read(_ length: Int, _ stage: Stage, _ piece: (Range<Int>) -> Command<[UInt8]>) throws -> [UInt8] {
        let ranges = stride(from: 0, to: length, by: Sizes.piece).map { $0..<min($0 + Sizes.piece, length) }
        return Array(try each(of: ranges, stage) { try send(piece($1)) }.joined())
    }
}
