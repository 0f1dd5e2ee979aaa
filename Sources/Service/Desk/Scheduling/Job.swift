import JSONRPC
import Posix
import SmartCard

/// A request for a card, from its arrival to its answer. The desk's lock guards all that can change here.
final class Job: @unchecked Sendable {
    /// How long a cancel waits for the command in flight before it answers regardless.
    private static let cancelPatience = Duration.milliseconds(200)
    private static let commandPatience = Duration.seconds(30)

    let sequence: Int
    /// Nil if any reader may serve.
    let reader: String?
    let task: CardTask
    let call: Call
    private let timeout: Duration

    /// Made for the first tap, so that a queued job stays small.
    var tap: RequestTap?
    var isRunning = false
    private(set) var isSettled = false
    private var cancelledAt: Instant?

    /// The insertion at which the card last left in mid-operation.
    private(set) var interruptedAt: Int?
    /// Insertions that were tried and are not this job's card.
    var rejected: Set<Int> = []
    /// The application that a card was last passed over for lacking.
    var missingApplication: String?
    /// The error to give, in place of waiting, when there is no other card to try.
    var lastResort: RPCError?

    /// The clock runs only while the job has no card to look forward to.
    private(set) var deadline: Instant?
    private var waitLeft: Duration
    private var clockStoppedAt = Instant.now

    private var isPrompting = false
    private var promptedCards: Set<Int> = []

    init(sequence: Int, reader: String?, timeout: Duration, task: CardTask, call: Call) {
        self.sequence = sequence
        self.reader = reader
        self.timeout = timeout
        self.task = task
        self.call = call
        waitLeft = timeout
    }

    // MARK: Waiting

    func runClock(since start: Instant) { deadline = deadline ?? max(start, clockStoppedAt) + waitLeft }

    func stopClock(at now: Instant) {
        if let deadline {
            waitLeft = max(.zero, deadline - now)
            self.deadline = nil
        }
        clockStoppedAt = now
    }

    /// Asks for a tap, once for each wait and once more for each wrong card.
    func prompt(wrongCard: (reader: String, insertion: Int)? = nil) {
        let isNewWrongCard = wrongCard.map { promptedCards.insert($0.insertion).inserted } ?? false
        guard timeout > .zero, isNewWrongCard || !isPrompting else { return }
        isPrompting = true
        let reason: TapReason = isNewWrongCard ? .wrongCard : interruptedAt == nil ? .noCard : .removed
        let reader = isNewWrongCard ? wrongCard?.reader : reader
        call.notify(Notifications.tapRequested(.init(id: call.id, reason: reason, reader: reader)))
    }

    func confirmCard(on reader: String) {
        if isPrompting { call.notify(Notifications.tapped((call.id, reader))) }
        isPrompting = false
    }

    /// Starts a new wait. A card that fails again without having left does not, or the request would never end.
    func interrupt(at insertion: Int, knownWrongCards: Set<Int>, now: Instant) {
        if interruptedAt != insertion {
            waitLeft = timeout
            isPrompting = false
        }
        interruptedAt = insertion
        lastResort = nil
        clockStoppedAt = now
        promptedCards.formUnion(knownWrongCards.union(rejected))
        prompt()
    }

    /// The error for a wait that has run out.
    func expiry(in outlook: Outlook) -> RPCError {
        if interruptedAt != nil { return ReaderError.cardRemoved.rpcError }
        switch outlook {
        case .busy:
            return ReaderError.cardBusy.rpcError
        case .wrongCard(let reader, _):
            let wanted = missingApplication ?? task.application ?? "card of the right kind"
            return RPCError(.timeout, "The card on \(reader.quoted) is not a \(wanted), and no other came in time.")
        case .noCard, .served:
            return RPCError(.timeout, "No card came in time. Tap the card sooner, or raise timeoutMs.")
        }
    }

    // MARK: Ending

    var cancellation: RPCError? { tap?.status.read(\.cancellation) }

    /// A running job stops before its next command.
    func cancel(with error: RPCError, at now: Instant) {
        guard isRunning else { return settle(.failure(error)) }
        tap?.status.withLock { $0.cancellation = $0.cancellation ?? error }
        cancelledAt = cancelledAt ?? now
    }

    /// Answers for a running job whose reader is stuck. Returns when to look again.
    func watchOverTap(_ now: Instant) -> Instant? {
        guard !isSettled, let tap else { return nil }
        let (verdict, next): (RPCError?, Instant?) = tap.status.withLock { status in
            let giveUpAt = (status.sentAt ?? now) + Self.commandPatience
            if giveUpAt <= now {
                status.cancellation = RPCError(.timeout, "The reader did not answer in 30 s. Plug it in again.")
                return (status.cancellation, nil)
            }
            guard let cancelledAt else { return (nil, giveUpAt) }
            // Only a command in flight can be stuck; anything else soon reaches its next check.
            let isOverdue = now - cancelledAt >= Self.cancelPatience && status.sentAt != nil && !status.isShielded
            return isOverdue ? (status.cancellation, nil) : (nil, now + Self.cancelPatience)
        }
        if let verdict { settle(.failure(verdict)) }
        return next
    }

    func settle(_ outcome: Outcome) {
        if !isRunning { tap?.close() }
        guard !isSettled else { return }
        isSettled = true
        call.settle(
            outcome.mapError { error in task.annotate(tap?.status.read { $0.addingOutcome(to: error) } ?? error) })
    }
}
