import JSONRPC
import Posix
import SmartCard

/// One job's wait for its card: the clock, the cards that were not it, and what the user has been told.
struct CardWait {
    /// Insertions that were tried and are not this job's card.
    var rejected: Set<Int> = []
    /// The application that a card was last passed over for lacking.
    var missingApplication: String?
    /// The card to give an error about, in place of waiting, when there is no other to try.
    var lastResort: WrongCard?

    /// Whether the job has had its card, and so waits for that one however many others come.
    var hasHadCard = false
    /// The insertion at which the card last left in mid-operation.
    private(set) var interruptedAt: Int?
    /// Nil while the clock is stopped. It runs only while the job has no card to look forward to.
    private(set) var deadline: Instant?

    private let timeout: Duration
    private var timeLeft: Duration
    private var clockStoppedAt: Instant
    private var isPrompting = false
    private var promptedCards: Set<Int> = []

    init(timeout: Duration, now: Instant) {
        self.timeout = timeout
        timeLeft = timeout
        clockStoppedAt = now
    }

    mutating func runClock(since start: Instant) { deadline = deadline ?? max(start, clockStoppedAt) + timeLeft }

    mutating func stopClock(at now: Instant) {
        if let deadline { timeLeft = max(.zero, deadline - now) }
        deadline = nil
        clockStoppedAt = now
    }

    /// Nil if the user has been told already, or the job does not wait at all.
    mutating func reasonToPrompt(wrongCard insertion: Int?) -> TapReason? {
        let isNewWrongCard = insertion.map { promptedCards.insert($0).inserted } ?? false
        guard timeout > .zero, isNewWrongCard || !isPrompting else { return nil }
        isPrompting = true
        if isNewWrongCard { return .wrongCard }
        return interruptedAt == nil ? .noCard : .removed
    }

    /// Returns whether there was a prompt to end.
    mutating func endPrompt() -> Bool {
        defer { isPrompting = false }
        return isPrompting
    }

    /// Starts a new wait. A card that fails again without having left does not, or the request would never end.
    mutating func interrupt(at insertion: Int, knownWrongCards: Set<Int>, now: Instant) {
        if interruptedAt != insertion {
            timeLeft = timeout
            isPrompting = false
        }
        interruptedAt = insertion
        hasHadCard = true
        lastResort = nil
        clockStoppedAt = now
        // The user is to hear that their card left, not that some card on another reader is the wrong one.
        promptedCards.formUnion(knownWrongCards.union(rejected))
    }

    /// The error for a wait that has run out.
    func expiry(in outlook: Outlook, wanting application: String?) -> RPCError {
        if interruptedAt != nil { return ReaderError.cardRemoved.rpcError }
        switch outlook {
        case .busy:
            return ReaderError.cardBusy.rpcError
        case .wrongCard(let stranger):
            let wanted = missingApplication ?? application ?? "card of the right kind"
            return RPCError(
                .timeout, "The card on \(stranger.reader.quoted) is not a \(wanted), and no other came in time.")
        case .noCard, .served:
            return RPCError(.timeout, "No card came in time. Tap the card sooner, or raise timeoutMs.")
        }
    }
}
