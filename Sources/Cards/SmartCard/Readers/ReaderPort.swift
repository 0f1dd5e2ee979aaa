/// A process's one connection to a reader and its card. One thread owns it, so it may block.
///
/// Having just one is what rules out connecting inside our own transaction, which deadlocks pcscd.
package final class ReaderPort {
    /// Why a card could not be opened.
    package enum Obstacle: Error, Equatable {
        case cardLeft
        case mute
        case service(ReaderError)
    }

    /// How much of the card is kept.
    package enum Level: Comparable, Sendable {
        case none
        /// Keeps the card powered, and lets other programs at it.
        case connection
        /// Keeps other programs out.
        case transaction
    }

    package let reader: String
    private let system: any ReaderSystem
    private let isTracing: Bool
    private let limits = ReaderLimits()
    private var handle: (any CardHandle)?
    private var isInTransaction = false
    private var inserted: (card: Reader.Card, insertion: Insertion)?
    /// The way to the card in the latest transaction. Nil while disconnected.
    package private(set) var link: CardLink?

    package init(reader: String, system: any ReaderSystem, isTracing: Bool) {
        self.reader = reader
        self.system = system
        self.isTracing = isTracing
    }

    /// Drops the notes on a card that has left, which may hold PINs that it rejected.
    package func forgetCard() { inserted = nil }

    // MARK: Taking a card, and letting it go

    /// Connects if need be, and begins a transaction.
    @discardableResult
    package func open(_ card: Reader.Card) throws(Obstacle) -> CardLink {
        let insertion =
            inserted.flatMap { $0.card == card ? $0.insertion : nil } ?? Insertion(mayBeFixed: card.mayBeFixed)
        inserted = (card, insertion)
        let handle = try beginTransaction(with: card)
        let transport = HandleTransport(handle, to: card, on: reader, of: system)
        let link = CardLink(over: transport, insertion: insertion, limits: limits, isTracing: isTracing) {
            [weak handle] in
            handle.map(ReaderFeatures.init)
        }
        self.handle = handle
        self.link = link
        isInTransaction = true
        return link
    }

    private func beginTransaction(with card: Reader.Card) throws(Obstacle) -> any CardHandle {
        // A connection that was kept is useless if another program has reset the card since.
        if let handle, (try? handle.beginTransaction()) != nil { return handle }
        disconnect()
        // A card may power up only at the second try.
        do { return try connect(to: card) } catch .mute { return try connect(to: card) }
    }

    private func connect(to card: Reader.Card) throws(Obstacle) -> any CardHandle {
        do {
            let fresh = try system.connect(to: reader)
            try fresh.beginTransaction()
            return fresh
        } catch .noAnswer {
            throw !card.isMute && system.hasLeft(card, reader: reader) ? .cardLeft : .mute
        } catch {
            throw .service(error)
        }
    }

    /// Sends the logouts that are owed before any other program can reach the card. Keeping the connection skips only
    /// the reset, so that a verified PIN can serve the next request.
    package func release(to level: Level) {
        guard level < .transaction else { return }
        if isInTransaction { link?.logOut() }
        if level == .none { link?.resetIfLoggedIn() }
        if isInTransaction { handle?.endTransaction() }
        isInTransaction = false
        if level == .none { disconnect() }
    }

    private func disconnect() {
        link = nil
        handle = nil
    }

    /// A card that has left, or has no power, has nothing to forget.
    package func resetIfThere(_ card: Reader.Card) throws {
        do throws(Obstacle) {
            if !isInTransaction { try open(card) }
        } catch .service(let error) {
            throw error
        } catch {
            return
        }
        link?.logOut()
        do { try link?.resetTransport() } catch ReaderError.noAnswer where system.hasLeft(card, reader: reader) {}
    }

    // MARK: The reader itself

    /// The card's connection if it has a transaction, since a second would wait for that. One that was only kept open
    /// is useless if the card has been reset or lifted since.
    func readerConnection() throws(ReaderError) -> any ReaderConnection {
        if isInTransaction, let handle { return handle }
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
            return try (isInTransaction ? handle : system.connect(to: reader))?.transmit(command)
        } catch .noAnswer {
            return nil
        }
    }
}

/// A reader system's card as a transport. It does not keep the handle, so that only the port decides when to disconnect.
private final class HandleTransport: CardTransport {
    private weak var handle: (any CardHandle)?
    private let card: Reader.Card
    private let reader: String
    private let system: any ReaderSystem

    init(_ handle: any CardHandle, to card: Reader.Card, on reader: String, of system: any ReaderSystem) {
        self.handle = handle
        self.card = card
        self.reader = reader
        self.system = system
    }

    var atr: ATR { card.atr }
    var isT0: Bool { handle?.isT0 ?? false }

    func transmit(_ command: [UInt8]) throws -> [UInt8] { try connected().transmit(command) }
    func reset() throws { try connected().reset() }
    func hasCardLeft() -> Bool { handle == nil || system.hasLeft(card, reader: reader) }

    private func connected() throws(ReaderError) -> any CardHandle {
        guard let handle else { throw .noAnswer("The card is not connected.") }
        return handle
    }
}
