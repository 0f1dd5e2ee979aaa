import SmartCard

/// One request's TON card: which card it is, and the operation that is running on it.
///
/// An operation is plain blocking code. After a removal it is simply run again from its start, on the same card
/// and with the same `Operation`, which remembers what it has sent, so that nothing persistent is done twice.
package final class TonCard: CardSession {
    /// One method call, however often it is run.
    package final class Operation {
        /// The card that the host named, if it did.
        let serialNumber: SerialNumber?
        let forced: Set<Guard>
        /// Whether the one command that makes the operation's change may have reached the card.
        var mayHaveCommitted = false
        /// Whether the card has answered that command, so that the change has certainly begun.
        var hasCommitted = false
        /// The sault that this command was sent with, if it is a protected one.
        var commitSault: [UInt8]?
        /// Where the key that is being deleted stood.
        var doomedPlace: KeyPlace?
        /// The hash of the recovery data that is being erased.
        var doomedRecoveryHash: [UInt8]?

        package init(serialNumber: SerialNumber? = nil, forced: Set<Guard> = []) {
            self.serialNumber = serialNumber
            self.forced = forced
        }

    }

    package static let name = "TON card"

    let link: AppletSelection
    let keys: MACKeyGuard
    let pinGuard: PINGuard

    private(set) var operation = Operation()

    /// What tells this card from others. A card without a seed shows only its chip id.
    package private(set) var serialNumber: SerialNumber? { didSet { pinGuard.cardID = serialNumber?.description } }
    private var chipID: [UInt8]?

    /// Remembered only while nobody else can have changed it.
    var knownState: AppletState?
    /// The sault of the latest protected command.
    var lastSault: [UInt8]?
    var fetchedKey: (id: [UInt8], key: MACKey)?

    package init(connection: any CardConnection, keys: MACKeyGuard) {
        link = AppletSelection(connection: connection)
        self.keys = keys
        pinGuard = PINGuard(on: connection, pinName: "ton") { [link] in try link.send(CoinManager.triesLeft) }
    }

    /// Must precede each run of an operation.
    package func begin(_ operation: Operation) { self.operation = operation }

    /// Whether the card is a TON card, by harmless commands. It binds nothing.
    package static func isPresent(on connection: any CardConnection) throws -> Bool {
        let link = AppletSelection(connection: connection)
        do {
            // Some cards accept any SELECT, so it takes an answer from the wallet itself.
            if try link.selectWalletIfSeeded() { _ = try link.send(Wallet.state) }
            return true
        } catch is WrongCard, is TonError {
            return false
        }
    }

    // MARK: Surviving a removal

    package var canRecogniseCard: Bool { serialNumber != nil || chipID != nil }

    package func forgetSelection() {
        link.forgetSelection()
        pinGuard.forgetTries()
        knownState = nil
    }

    package func recogniseCard() throws {
        forgetSelection()
        guard canRecogniseCard else { return }
        if try link.selectWalletIfSeeded(), let serialNumber {
            guard try readSerialNumber() == serialNumber else { throw WrongCard.another }
        } else {
            guard let chipID, try link.send(CoinManager.chipID) == chipID else { throw WrongCard.another }
        }
    }

    /// Makes sure that the card can still be recognised once it has no seed.
    func bindToChip() throws {
        if chipID == nil { chipID = try link.send(CoinManager.chipID) }
    }

    /// Runs the step that makes the operation's change, and notes that it may have, for a later run to check.
    func committing<Value>(_ step: () throws -> Value) throws -> Value {
        do {
            let value = try step()
            operation.mayHaveCommitted = true
            operation.hasCommitted = true
            return value
        } catch {
            if let unanswered = link.unanswered, unanswered != Wallet.sault.name {
                operation.mayHaveCommitted = true
                operation.commitSault = lastSault
            }
            throw error
        }
    }

    // MARK: Knowing the card

    /// Selects the wallet, learns the card's serial number, and holds it against the one that the host named.
    func openWallet() throws {
        if serialNumber == nil { serialNumber = try readSerialNumber() }
        try checkName()
    }

    /// As `openWallet`, but lets a card without a seed pass, which can show no serial number. Returns which it is.
    @discardableResult
    func openWalletIfSeeded() throws -> Bool {
        let hasSeed = try link.selectWalletIfSeeded()
        if hasSeed {
            try openWallet()
        } else if serialNumber != nil {
            try checkName()
        } else {
            link.connection.confirmCard()
        }
        return hasSeed
    }

    private func checkName() throws {
        guard operation.serialNumber == nil || operation.serialNumber == serialNumber else { throw WrongCard.another }
        link.connection.confirmCard()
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
        guard actual == state else { throw TonError.wrongState(actual, code: code) }
    }

    /// A card that accepted the SELECT and does not know such a command accepts any SELECT.
    private func sendAllowedInEveryState<Reply>(_ command: Command<Reply>) throws -> Reply {
        do {
            return try link.send(command)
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
            return try guardingPIN(of: command) { try link.send(command) }
        } catch {
            guard error.cardStatus == .instructionNotSupported, var error = error as? TonError else { throw error }
            // Asking for the state beforehand would cost every call an APDU; here it only improves the message.
            if let state = try? readState() { error.message = state.objection }
            throw error
        }
    }

    /// Runs `step` on each piece of some long work, and tells the user how far it has come.
    @discardableResult
    func each<Piece, Value>(
        of pieces: [Piece], _ activity: String, _ step: (_ index: Int, Piece) throws -> Value
    ) rethrows -> [Value] {
        try pieces.enumerated().map { index, piece in
            let value = try step(index, piece)
            if pieces.count >= 4 { link.connection.report(done: index + 1, total: pieces.count, activity) }
            return value
        }
    }

    /// Reads `length` bytes in the largest pieces that the card gives.
    func read(_ length: Int, _ activity: String, _ piece: (Range<Int>) -> Command<[UInt8]>) throws -> [UInt8] {
        let ranges = stride(from: 0, to: length, by: Sizes.piece).map { $0..<min($0 + Sizes.piece, length) }
        return Array(try each(of: ranges, activity) { try send(piece($1)) }.joined())
    }
}
