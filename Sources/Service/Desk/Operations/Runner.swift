import JSONRPC
import Posix
import SmartCard

/// Takes one request through its phases, on whichever thread the schedule gives it.
final class Runner: Sendable {
    /// How one turn on a thread ended.
    enum TurnEnd: Sendable {
        case answered(Outcome)
        case goesOn(Place)
        /// The card left, and the request can go on when it returns.
        case interrupted
        /// The card is the wrong one or does not work, and the request has done nothing that ties it to this card.
        case passedOver(any Error)
    }

    /// How a turn with a card ended, and what became of the card.
    struct CardReport: Sendable {
        var end: TurnEnd
        var holdChanges: [Hold.Change] = []
        var hasLostCard = false
    }

    private struct Progress {
        var phase: Phase
        let request: RequestContext
        var tap: Tap?
        var hasActed = false

        /// Called before each `tap` and `finish` phase. Before the first of those nothing has changed, so a request whose
        /// batch has grown too large can still be refused.
        mutating func act() throws {
            if !hasActed, let refusal = request.call.refusal { throw refusal }
            hasActed = true
        }
    }

    let status = Monitor(RequestStatus())
    /// Locked for the whole of a turn, and never by the desk.
    private let progress: Monitor<Progress>

    init(_ phase: Phase, call: Call, application: ApplicationName?, prompt: PINPrompt) {
        progress = Monitor(
            Progress(
                phase: phase,
                request: RequestContext(call: call, application: application, status: status, prompt: prompt)))
    }

    /// Runs phases for as long as they belong to this queue, so that no later request comes between them.
    func run(on queue: HostQueue) -> TurnEnd {
        progress.withLock { progress in
            do {
                while true {
                    switch progress.phase {
                    case .prepare(queue, let work), .finish(queue, let work):
                        if case .finish = progress.phase { try progress.act() }
                        try progress.request.endPhase()
                        progress.phase = try work(progress.request)
                    default:
                        return try Self.end(after: progress)
                    }
                }
            } catch {
                return .answered(.failure(progress.request.explain(error)))
            }
        }
    }

    /// Runs the tap phase, from its start, on the card of this transaction.
    func run(in transaction: Tap.Transaction) -> CardReport {
        progress.withLock { progress in
            let tap = progress.tap ?? Tap(for: progress.request, in: transaction)
            progress.tap = tap
            let end = Self.runTapPhase(&progress, tap, in: transaction)
            return CardReport(
                end: end, holdChanges: tap.holdChanges, hasLostCard: tap.connection.hasLostCard)
        }
    }

    private static func runTapPhase(
        _ progress: inout Progress, _ tap: Tap, in transaction: Tap.Transaction
    ) -> TurnEnd {
        let phase = progress.phase
        do {
            guard case .tap(let work) = phase else { return try end(after: progress) }
            try progress.act()
            switch try tap.attempt(work, in: transaction) {
            case .finished(let next): progress.phase = next
            case .cardRemoved: return .interrupted
            case .passedOver(let reason): return .passedOver(reason)
            case .paused:
                progress.phase = .prepare(on: .questions) { request in
                    try request.workWithoutCard.take()?()
                    return phase
                }
            }
            return try end(after: progress)
        } catch {
            return .answered(.failure(progress.request.explain(error)))
        }
    }

    private static func end(after progress: Progress) throws -> TurnEnd {
        // A result is given even if a cancel has come meanwhile, since the work is done.
        if case .done(let result) = progress.phase { return .answered(.success(result)) }
        try progress.request.endPhase()
        return .goesOn(progress.phase.place ?? .card)
    }
}
