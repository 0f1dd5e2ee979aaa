import Bytes
import Posix
import SmartCard

/// The worker's one connection to a reader and its card. That reader's thread owns it, so it may block.
///
/// Having just one is what rules out connecting inside our own transaction, which deadlocks pcscd.
final class ReaderPort {
    /// Why a card could not be opened.
    enum Obstacle: Error, Equatable {
        case cardLeft
        case mute
        case service(ReaderError)
    }

    /// One card's stay on the reader.
    private struct Stay {
        let card: Reader.Card
        let presentation = Insertion()
        var t0Mapping = T0Mapping.untried
    }

    let reader: String
    private let system: any ReaderSystem
    private let isTracing: Bool
    private var connection: (any CardHandle)?
    private var isInTransaction = false
    private var stay: Stay?
    private var limits = ReaderLimits()
    /// The SELECT that is in force, as far as this transaction has shown.
    private var selected: [UInt8]?

    init(reader: String, system: any ReaderSystem, isTracing: Bool) {
        self.reader = reader
        self.system = system
        self.isTracing = isTracing
    }

    var presentation: Insertion { stay?.insertion ?? Insertion() }

    /// Drops the notes on a card that has left, which may hold PINs that it rejected.
    func forgetCard() { stay = nil }

    // MARK: Taking a card, and letting it go

    /// Connects if need be, and begins a transaction.
    func open(_ card: Reader.Card) throws(Obstacle) {
        if stay?.card != card { stay = Stay(card: card) }
        // A connection that was kept is useless if another program has reset the card since.
        if (try? connection?.beginTransaction()) == nil {
            connection = nil
            // A card may power up only at the second try.
            do { try connect(to: card) } catch .mute { try connect(to: card) }
        }
        isInTransaction = true
        selected = nil
    }

    private func connect(to card: Reader.Card) throws(Obstacle) {
        do {
            let fresh = try system.connect(to: reader)
            try fresh.beginTransaction()
            connection = fresh
        } catch .noAnswer {
            throw !card.isMute && system.hasLeft(card, reader: reader) ? .cardLeft : .mute
        } catch {
            throw .service(error)
        }
    }

    func release(to level: Hold.Level) {
        if level < .transaction { logOut() }
        // If this fails, the card has left, and has forgotten its PIN anyway.
        if level == .none, stay?.insertion.logins.needsReset == true { try? reset() }
        if level < .transaction, isInTransaction {
            connection?.endTransaction()
            isInTransaction = false
        }
        if level == .none { connection = nil }
    }

    /// A failure is not diagnosed: the request is over, and the reset that follows is all that is left to try.
    private func logOut() {
        guard isInTransaction else { return }
        stay?.insertion.logins.logOut(selected: selected) { command in
            let bytes = shortenedForT0(command) ?? command.bytes
            return try? ResponseAPDU(parsing: exchange(bytes, named: command.name)).status
        }
    }

    func reset() throws(ReaderError) {
        guard let connection else { return }
        selected = nil
        let start = Instant.now
        try connection.reset()
        stay?.insertion.logins.needsReset = false
        if isTracing { Log.write("reset \((.now - start).microseconds)us") }
    }

    /// A card that has left, or has no power, has nothing to forget.
    func resetIfThere(_ card: Reader.Card) throws(ReaderError) {
        do {
            if !isInTransaction { try open(card) }
        } catch .service(let error) {
            throw error
        } catch {
            return
        }
        logOut()
        do { try reset() } catch .noAnswer where system.hasLeft(card, reader: reader) {}
    }

    // MARK: Commands

    var carriesExtendedAPDUs: Bool {
        learnFeatures()
        return limits.carriesExtendedAPDUs
    }

    /// Throws for a command that cannot get to the card, so that nothing is noted as sent.
    func checkDeliverable(_ command: CardCommand) throws {
        if stay?.card.atr.isStorageTag == true, let cla = command.bytes.first, cla != APDU.readerClass {
            guard command.origin != .application else { throw WrongCard.storageTag }
            // A proprietary class may be a vendor's own command to its reader.
            guard cla >= 0x80 else { throw Undeliverable.forStorageTag }
        }
        if limits.isTooLong(command.bytes) { throw Undeliverable.tooLong(bytes: command.bytes.count) }
    }

    /// Throws an `Interruption` if no answer comes.
    func transmit(_ command: CardCommand) throws -> [UInt8] {
        let isSelect = command.bytes.dropFirst().starts(with: [0xA4, 0x04])
        if isSelect || command.origin != .application { selected = nil }
        let answer = try deliver(command)
        let sw1 = answer.dropLast().last
        if isSelect, command.origin == .application, sw1 == 0x90 || sw1 == 0x61 { selected = command.bytes }
        return answer
    }

    private func shortenedForT0(_ command: CardCommand) -> [UInt8]? {
        guard connection?.isT0 == true, stay?.card.atr.isContactless == false, command.origin != .hostVerbatim else {
            return nil
        }
        return stay?.t0Mapping.shortened(command.bytes)
    }

    private func deliver(_ command: CardCommand) throws -> [UInt8] {
        guard let shortened = shortenedForT0(command) else { return try send(command.bytes, named: command.name) }

        let answer = try send(shortened, named: command.name)
        guard stay?.t0Mapping.learn(fromAnswer: answer, to: command) == true else { return answer }
        // An application's command may have used up a challenge, so its work starts again. A host's was just refused.
        guard command.origin == .host else {
            throw Interruption.fault("The card wants an Le that T=0 has no place for.")
        }
        return try send(command.bytes, named: command.name)
    }

    private func send(_ bytes: [UInt8], named name: String) throws -> [UInt8] {
        guard connection != nil else { throw Interruption.removal }
        do { return try exchange(bytes, named: name) } catch { throw diagnose(error, sending: bytes) }
    }

    private func exchange(_ bytes: [UInt8], named name: String) throws(ReaderError) -> [UInt8] {
        guard let connection else { throw .noAnswer("The card is not connected.") }
        let start = isTracing ? Instant.now : nil
        func trace(_ answer: [UInt8]) {
            guard let start else { return }
            let result = (try? ResponseAPDU(parsing: answer)).map { "\($0.status) in=\($0.data.count)" } ?? "no answer"
            Log.write(
                "apdu \(name) \(bytes.prefix(4).hex) out=\(bytes.count) -> \(result) \((.now - start).microseconds)us")
        }
        do {
            let answer = try connection.transmit(bytes)
            trace(answer)
            limits.noteCarried(bytes, answer: answer)
            return answer
        } catch {
            trace([])
            throw error
        }
    }

    /// The one place that tells a lifted card from a reader that fails. A card that is still there gets a reset, without
    /// which a T=1 link stays dead (libccid's proto-t1.c) and a tag stays idle.
    func diagnose(_ failure: ReaderError, sending command: [UInt8]) -> any Error {
        guard case .noAnswer(let words) = failure, let card = stay?.card else { return failure }
        if system.hasLeft(card, reader: reader) { return Interruption.removal }
        do {
            try reset()
        } catch .noAnswer {
            if system.hasLeft(card, reader: reader) { return Interruption.removal }
            return ReaderError.noAnswer("The card does not answer to a reset.")
        } catch {
            return error
        }
        let isLong = command.count > APDU.maxShortLength
        if isLong { learnFeatures() }
        limits.noteFailed(command)
        stay?.t0Mapping.learn(fromFailureOf: command)
        return Interruption.fault(isLong ? "The reader may be unable to carry \(command.count) bytes." : words)
    }

    private func learnFeatures() {
        if limits.features == nil, let connection { limits.features = ReaderFeatures(of: connection) }
    }

    // MARK: The reader itself

    /// The card's connection if there is one, since a second would wait for the first one's transaction.
    func readerConnection() throws(ReaderError) -> any ReaderConnection {
        // A connection that was only kept open is useless if the card has been reset or lifted since.
        if isInTransaction, let connection { return connection }
        return try system.connectDirectly(to: reader)
    }

    /// The longest command that the reader carries, as far as its `features` and its failures tell.
    func maxAPDULength(given features: ReaderFeatures) -> Int? {
        limits.features = features
        return limits.maxAPDULength
    }

    /// Sends a command that the reader answers itself. Nil if there is no card, without which pcscd passes none on.
    func sendToReader(_ command: [UInt8]) throws(ReaderError) -> [UInt8]? {
        do {
            return try (isInTransaction ? connection : system.connect(to: reader))?.transmit(command)
        } catch .noAnswer {
            return nil
        }
    }
}
