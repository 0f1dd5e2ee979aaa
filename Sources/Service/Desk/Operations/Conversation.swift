import Bytes
import JSONRPC
import Posix
import SmartCard

/// One request's access to its card, over as many taps as it takes. Every APDU of the worker passes through here.
///
/// It belongs to the thread of the lane that runs the request; only `status` is shared with the desk.
final class RequestTap: Tap, @unchecked Sendable {
    /// How one tap ended.
    enum Verdict {
        case finished(Outcome)
        /// The card left, and the request can go on when it returns.
        case interrupted
        /// The card is of no use, and the request has done nothing that ties it to this card.
        case passedOver(WrongCard)
    }

    /// The card of the present tap.
    struct Contact: @unchecked Sendable {
        let reader: String
        let card: Reader.Card
        let port: CardPort
        let presentation: Presentation
    }

    let status = Monitor(TapStatus())
    private let call: Call
    private let isTracing: Bool
    private var sessions: [any CardSession] = []
    private var contact: Contact
    /// Nil once this tap has been confirmed, or is over.
    private var onConfirm: (() -> Void)?
    private var hasUsedCard = false

    /// Lets a chain turn its steps' progress into its own.
    var scaleProgress: (Notifications.Progress) -> Notifications.Progress = { $0 }
    /// What the last tap asked of the reader's grip, and whether the card outlasted it.
    var gripChanges: [Grip.Change] = []
    private(set) var hasLostCard = false

    init(call: Call, contact: Contact, isTracing: Bool) {
        self.call = call
        self.contact = contact
        self.isTracing = isTracing
    }

    var reader: String { contact.reader }
    var atr: ATR { contact.card.atr }
    var presentation: Presentation { contact.presentation }

    /// The request's session of this type, which `open` makes on first use. It takes the card over from the others.
    func session<Session: CardSession>(_ open: () -> Session) -> Session {
        let existing = sessions.lazy.compactMap { $0 as? Session }.first
        let session = existing ?? open()
        if existing == nil { sessions.append(session) }
        disturbSessions(except: session)
        return session
    }

    /// Must precede commands that go round the sessions, or round all but `owner`.
    func disturbSessions(except owner: (any CardSession)? = nil) {
        for session in sessions where session !== owner { session.forgetSelection() }
    }

    /// Says that a chain's step has finished on the card, which then cannot be swapped for another.
    func finishStep() {
        hasUsedCard = true
        status.withLock { $0.endStep() }
    }

    /// Sessions refer to their tap, so this must end every request.
    func close() { sessions = [] }

    // MARK: One tap

    /// Runs the step on this card: from its start, and only if it is the card that the request is bound to.
    func attempt(_ step: Step, on contact: Contact, onConfirm: @escaping () -> Void) -> Verdict {
        self.contact = contact
        self.onConfirm = onConfirm
        hasLostCard = false
        gripChanges = []
        defer { self.onConfirm = nil }
        let wasBound = isBound
        if !wasBound { sessions = [] }
        do {
            guard try recognisesCard() else { return .passedOver(.another) }
            if wasBound { confirmCard() }
            return .finished(.success(try step(self)))
        } catch ReaderError.cardRemoved where isBound || !isTiedToCard {
            return .interrupted
        } catch ReaderError.cardRemoved {
            let reason = "Nothing had identified it, so it cannot be known again. Tap it and call again."
            return .finished(.failure(FinalRemoval(reason: reason).rpcError))
        } catch let wrong as WrongCard where !wasBound && !isTiedToCard {
            sessions = []
            return .passedOver(wrong)
        } catch {
            return .finished(.failure(error is Cancelled ? cancellation : RPCError(mapping: error)))
        }
    }

    private var isBound: Bool { sessions.contains(where: \.isBound) }
    private var isTiedToCard: Bool { hasUsedCard || status.read(\.mayHaveChangedCard) }
    private var cancellation: RPCError { status.read(\.cancellation) ?? RPCError(.cancelled, "Cancelled.") }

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

    // MARK: Tap

    func transmit(_ command: Transmission) throws -> Response {
        guard !hasLostCard else { throw ReaderError.cardRemoved }
        let start = Instant.now
        try status.withLock { try $0.admit(command, at: start) }
        let answer = Result { () throws(ReaderError) in try contact.port.transmit(command.bytes) }
        status.withLock { $0.endCommand() }
        if isTracing { Self.trace(command, answer, took: .now - start) }
        if case .failure = answer { hasLostCard = true }
        return try Response(parsing: answer.get())
    }

    /// For work between commands, which a cancel should stop too.
    func checkCancellation() throws {
        if status.read({ $0.cancellation != nil }) { throw Cancelled() }
    }

    func confirmCard() {
        onConfirm?()
        onConfirm = nil
    }

    func report(done: Int, total: Int, _ activity: String) {
        let progress = scaleProgress(.init(done: done, total: total, message: activity))
        call.notify(Notifications.progress((call.id, progress)))
    }

    func keepPowered(for duration: Duration?) { gripChanges.append(.power(duration)) }

    private static func trace(_ command: Transmission, _ answer: Result<[UInt8], ReaderError>, took time: Duration) {
        let result = (try? Response(parsing: answer.get())).map { "\($0.status) in=\($0.data.count)" } ?? "no answer"
        Log.write(
            "apdu \(command.name) \(command.bytes.prefix(4).hex) out=\(command.bytes.count) -> \(result) "
                + "\(time.microseconds)us")
    }
}
