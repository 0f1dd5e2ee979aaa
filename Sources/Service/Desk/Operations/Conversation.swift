import Bytes
import JSONRPC
import Posix
import SmartCard

/// One request's dealings with its card, over as many transactions as it takes. Every APDU passes through here.
package final class Conversation: CardLine {
    /// A card in hand, and the ways back to the desk.
    struct Transaction {
        let port: CardPort
        let card: Reader.Card
        /// Tells the desk that this is the card that the request was waiting for.
        let confirm: () -> Void
        /// Has the desk look at the request when an answer is due.
        let watch: (Instant) -> Void
    }

    /// How one run of the tap phase ended, if not with an error.
    enum Ending {
        case finished(next: Phase)
        case interrupted
        case passedOver(WrongCard)
        case needsPerson(PINQuestion)
    }

    package let request: Request
    private var transaction: Transaction
    private var sessions: [any CardSession] = []
    private var isConfirmed = false
    private var hasFinishedStep = false

    /// Lets a chain turn its steps' progress into its own.
    var scaleProgress: (Notifications.Progress) -> Notifications.Progress = { $0 }
    /// What the last run asked of the reader's grip, and whether the card outlasted it.
    private(set) var gripChanges: [Grip.Change] = []
    private(set) var hasLostCard = false

    init(for request: Request, in transaction: Transaction) {
        self.request = request
        self.transaction = transaction
    }

    package var reader: String { transaction.port.reader }

    /// The request's session of this type, which `open` makes on first use. It takes the card over from the others.
    package func session<Session: CardSession>(_ open: () -> Session) -> Session {
        let existing = sessions.lazy.compactMap { $0 as? Session }.first
        let session = existing ?? open()
        if existing == nil { sessions.append(session) }
        disturbSessions(except: session)
        return session
    }

    /// Must precede commands that go round the sessions, or round all but `owner`.
    package func disturbSessions(except owner: (any CardSession)? = nil) {
        for session in sessions where session !== owner { session.forgetSelection() }
    }

    /// Keeps the transaction open after the request, until the reader has been idle this long.
    package func hold(whileIdleFor idle: Duration) { gripChanges.append(.hold(idle: idle)) }

    /// Says that a chain's step has finished on the card, which then cannot be swapped for another.
    func finishStep() { hasFinishedStep = true }

    /// Sessions refer to their line, so this must end every request.
    func close() { sessions = [] }

    // MARK: One run

    /// Runs `work` from its start, and only if this is the card that the request is bound to.
    func attempt(_ work: (Conversation) throws -> Phase, in next: Transaction) throws -> Ending {
        let isSameInsertion = next.card == transaction.card
        transaction = next
        isConfirmed = false
        hasLostCard = false
        gripChanges = []
        request.hasCard = true
        defer { request.hasCard = false }

        let wasBound = isBound
        if !wasBound { sessions = [] }
        guard wasBound || isSameInsertion || !isTiedToCard else { throw Self.unknownCardLeft }
        do {
            guard try recognisesCard() else { return .passedOver(.another) }
            if wasBound { confirmCard() }
            return .finished(next: try work(self))
        } catch ReaderError.cardRemoved {
            guard isBound || !isTiedToCard else { throw Self.unknownCardLeft }
            return .interrupted
        } catch let wrong as WrongCard where !wasBound && !isTiedToCard {
            sessions = []
            return .passedOver(wrong)
        } catch let need as Request.NeedsPerson {
            return .needsPerson(need.question)
        }
    }

    private static let unknownCardLeft = FinalRemoval(
        reason: "Nothing had identified it, so it cannot be known again. Tap it and call again.")

    /// Whether the request could tell its card from another.
    private var isBound: Bool { sessions.contains(where: \.isBound) }
    /// Whether it has gone too far to start afresh on another card.
    private var isTiedToCard: Bool { hasFinishedStep || request.status.read(\.mayHaveChangedCard) }

    private func recognisesCard() throws -> Bool {
        do {
            for session in sessions {
                disturbSessions(except: session)
                try session.resume()
            }
            return true
        } catch  where !(error is ReaderError || error is Cancelled) {
            // Whatever a stranger's card answers, it must not end the wait for the right one.
            return false
        }
    }

    // MARK: CardLine

    package var atr: ATR { transaction.card.atr }
    package var presentation: Presentation { transaction.port.presentation(of: transaction.card) }

    package func transmit(_ command: Transmission) throws -> Response {
        try Response(parsing: watching(command) { () throws(ReaderError) in try transaction.port.transmit(command) })
    }

    package func reset() throws {
        disturbSessions()
        try watching(Transmission("RESET", [])) { () throws(ReaderError) in try transaction.port.reset() }
    }

    package func confirmCard() {
        if !isConfirmed { transaction.confirm() }
        isConfirmed = true
    }

    package func report(done: Int, total: Int, _ activity: String) {
        let progress = scaleProgress(.init(done: done, total: total, message: activity))
        request.call.notify(Notifications.progress((request.call.id, progress)))
    }

    package func keepPowered(for duration: Duration?) { gripChanges.append(.power(duration)) }

    /// Calls the reader, unless the request is cancelled, and has the desk time the call out if it never returns.
    private func watching<Value>(_ command: Transmission, _ call: () throws(ReaderError) -> Value) throws -> Value {
        guard !hasLostCard else { throw ReaderError.cardRemoved }
        transaction.watch(try request.status.withLock { try $0.admit(command, at: .now) })
        defer { request.status.withLock { $0.endCommand() } }
        do {
            return try call()
        } catch {
            hasLostCard = true
            throw error
        }
    }
}
