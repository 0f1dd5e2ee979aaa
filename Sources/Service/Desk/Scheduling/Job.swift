import JSONRPC
import Posix
import SmartCard

/// A request as the schedule sees it, from its arrival to its answer. It lives under the desk's lock.
final class Job {
    /// How long a cancel lets the command in flight finish, in case that brings the result.
    private static let cancelTimeout = Duration.milliseconds(200)

    let sequence: Int
    /// Nil if any reader may serve.
    let reader: String?
    let application: ApplicationName?
    private let wantedApplication: ApplicationName?
    let isBackground: Bool
    let isRaw: Bool
    let call: Call
    /// The queues of its steps that need no card.
    let hostQueues: [HostQueue]
    private let annotate: Operation.Annotation

    /// Where its next phase runs, or is running.
    var place: Place
    var isRunning = false
    private(set) var isSettled = false
    /// How many host queues still have work that was asked for before it, and that it must see the effect of.
    var queuesToWaitFor = 0
    var clock: WaitClock
    /// Made once the job has a card to think about, so that one which is only queued stays small.
    private(set) lazy var wait = CardWait()
    /// Cards up to this insertion were there before the job, so nobody has tapped them for it.
    var insertionsAtArrival = 0

    private enum Code {
        case unstarted(Phase)
        case started(Runner)
    }

    /// A runner is made for the first turn, so that a queued job stays small.
    private var code: Code

    init(sequence: Int, work: Work, at place: Place, reader: String?, timeout: Duration, call: Call, now: Instant) {
        self.sequence = sequence
        self.reader = reader
        self.call = call
        self.place = place
        application = work.application
        wantedApplication = work.wantedApplication
        isBackground = work.isBackground || call.overtakes
        isRaw = work.isRaw
        annotate = work.annotate
        hostQueues = work.follows
        code = .unstarted(work.phase)
        clock = WaitClock(timeout: timeout, now: now)
        if work.label != CardLabel() { wait.namedCard = work.label }
    }

    /// Whether a card is all that it lacks.
    var isReadyForCard: Bool { place == .card && !isRunning && queuesToWaitFor == 0 }

    func runner(asking prompt: PINPrompt) -> Runner {
        switch code {
        case .started(let runner):
            return runner
        case .unstarted(let phase):
            let runner = Runner(phase, call: call, application: wantedApplication, prompt: prompt)
            code = .started(runner)
            return runner
        }
    }

    private var status: Monitor<RequestStatus>? { if case .started(let runner) = code { runner.status } else { nil } }

    /// Notes that its card has left, and restarts the timeout. A second removal of the same insertion does not restart it,
    /// or a card that pcscd keeps reporting gone would make the request endless.
    func interrupt(at insertion: Int, knownWrongCards: Set<Int>, now: Instant) {
        clock.stop(at: now)
        if wait.interrupt(at: insertion, knownWrongCards: knownWrongCards) { clock.rewind() }
    }

    // MARK: Prompts

    /// Asks for a tap, once for each wait and once more for each wrong card.
    func prompt(wrongCard: Availability.OtherCard? = nil, busyReader: String? = nil) {
        guard clock.timeout > .zero,
            let reason = wait.reasonToPrompt(wrongCard: wrongCard?.insertion, isBusy: busyReader != nil)
        else {
            return
        }
        let request = Notifications.TapRequest(
            id: call.id, reason: reason, reader: reason == .wrongCard ? wrongCard?.reader : reader,
            application: wait.missingApplication ?? wantedApplication,
            label: (status?.read(\.label) ?? CardLabel()).filled(from: wait.namedCard), busyReader: busyReader)
        call.notify(Notifications.tapRequested(request))
    }

    func confirmCard(on reader: String) {
        if wait.endPrompt() { call.notify(Notifications.tapped((call.id, reader))) }
    }

    // MARK: Ending

    var cancellation: RPCError? { status?.read(\.cancellation) }

    /// A job that is not running ends at once. A running one sends no further command, and makes no further change.
    func cancel(with error: RPCError, at now: Instant) {
        guard isRunning else { return settle(.failure(error)) }
        status?.withLock { status in
            status.cancellation = status.cancellation ?? error
            status.cancelledAt = status.cancelledAt ?? now
        }
    }

    /// Answers for a running job that is cancelled, or whose reader is stuck. Returns when to look again.
    func watch(_ now: Instant) -> Instant? {
        guard !isSettled, let status else { return nil }
        let (inFlight, defersCancel, cancelledAt) = status.read { ($0.inFlight, $0.defersCancel, $0.cancelledAt) }
        if let inFlight, inFlight.deadline <= now {
            let seconds = inFlight.timeout.components.seconds
            let stuck = RPCError(
                .timeout, "The reader did not answer in \(seconds) s. Plug it in again.", ["reason": "reader"])
            status.withLock { $0.cancellation = stuck }
            settle(.failure(stuck))
            return nil
        }
        guard let cancelledAt, let cancellation else {
            return earliest(inFlight?.deadline, status.withLock { $0.promptForTouch(call, at: now) })
        }
        guard !defersCancel, place != .card || now - cancelledAt >= Self.cancelTimeout else {
            return now + Self.cancelTimeout
        }
        settle(.failure(cancellation))
        return nil
    }

    func settle(_ outcome: Outcome) {
        guard !isSettled else { return }
        isSettled = true
        call.settle(outcome.mapError(explained))
    }

    private func explained(_ error: RPCError) -> RPCError {
        var error = status?.read { $0.addingOutcome(to: error) } ?? error
        if error.kind == .wrongCard || error.data["reason"] == "noCard", error.data["application"] == nil {
            error.data["application"] = wantedApplication.map { .string($0.id) }
        }
        return annotate(error)
    }
}
