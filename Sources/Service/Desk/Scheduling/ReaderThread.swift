import JSONRPC
import Posix
import SmartCard

/// One reader, with the thread that talks to it. It lives under the desk's lock.
final class ReaderThread {
    enum Activity {
        case idle
        /// Connecting, resetting or letting go, each of which blocks while another program has a transaction.
        case calling(since: Instant)
        case running(Job)
    }

    /// Powering a card up takes a real reader a good part of this. Any longer, and another program is in the way.
    private static let callTimeout = Duration.seconds(1)
    private static let retryInterval = Duration.milliseconds(100)

    let name: String
    private let thread: SerialThread<ReaderPort>

    var isAttached = true
    var activity = Activity.idle
    /// The card on the reader, even a mute one.
    private(set) var card: Reader.Card?
    /// Why that card cannot be used for now.
    private(set) var obstacle: ReaderPort.Obstacle?
    private var retryAt: Instant?
    /// Its reader tasks, of which the first may be under way, and since when each has waited.
    var tasks: ArraySlice<(task: ReaderTask, since: Instant)> = []
    /// None of them runs out of time before this.
    private var earliestTaskDeadline: Instant?

    /// What requests have asked to be kept of the card.
    var hold = Hold()
    var untoldHoldEnd: Hold.End?
    /// What the port really has, and of which card.
    var portLevel = Hold.Level.none
    var portCard: Reader.Card?

    init(name: String, thread: SerialThread<ReaderPort>) {
        self.name = name
        self.thread = thread
    }

    /// Runs blocking work on this reader's own thread.
    func run(_ work: @escaping @Sendable (ReaderPort) -> Void) { thread.run(work) }

    /// Whether this thread may serve a request for that reader. Nil is any reader.
    func answers(to reader: String?) -> Bool { reader == nil || reader == name }

    var isIdle: Bool { if case .idle = activity { true } else { false } }
    var job: Job? { if case .running(let job) = activity { job } else { nil } }

    /// Whether a job could start at this moment.
    var isOpen: Bool { isIdle && portLevel == .transaction && portCard == card && card?.isMute == false }

    /// How firmly the port should have its card while no job runs.
    var wantedLevel: Hold.Level { portCard == card ? hold.level : .none }

    func show(_ card: Reader.Card?) {
        guard card != self.card else { return }
        if portCard != nil, portCard == self.card { thread.run { $0.forgetCard() } }
        self.card = card
        changeHold(.removed) { $0 = Hold() }
        obstacle = nil
    }

    /// Notes why the card could not be opened. It is tried again soon, except that a mute card waits for the next request.
    func meet(_ obstacle: ReaderPort.Obstacle, now: Instant) {
        self.obstacle = obstacle
        retryAt = obstacle == .mute ? nil : now + Self.retryInterval
        changeHold(.removed) { $0 = Hold() }
    }

    func giveMuteCardAnotherTry() { if obstacle == .mute { obstacle = nil } }

    /// Lets time pass, and returns when that next matters.
    func tick(_ now: Instant) -> Instant? {
        if let retryAt, retryAt <= now {
            obstacle = nil
            self.retryAt = nil
        }
        switch activity {
        case .idle:
            changeHold(.idle) { $0.lapse(at: now) }
            return earliest(hold.nextLapse, retryAt)
        case .calling(let since):
            return busySince(now) == nil ? since + Self.callTimeout : expireTasks(now)
        case .running(let job):
            return earliest(job.watch(now), job.isSettled ? expireTasks(now) : nil)
        }
    }

    /// Since when something other than the worker's own work has kept the card from it.
    func busySince(_ now: Instant) -> Instant? {
        if case .calling(let since) = activity, now - since >= Self.callTimeout { return since }
        if obstacle == .service(.cardBusy) || job?.isSettled == true { return now }
        return nil
    }

    func add(_ task: ReaderTask, at now: Instant) {
        tasks.append((task, now))
        earliestTaskDeadline = earliest(earliestTaskDeadline, now + task.timeout)
    }

    private func changeHold(_ cause: Hold.End, _ change: (inout Hold) -> Void) {
        let wasHeld = hold.level == .transaction
        change(&hold)
        if wasHeld, hold.level != .transaction { untoldHoldEnd = cause }
    }

    private func expireTasks(_ now: Instant) -> Instant? {
        guard let first = earliestTaskDeadline, first <= now else { return earliestTaskDeadline }
        var next: Instant?
        defer { earliestTaskDeadline = next }
        for (task, since) in tasks where !task.call.isSettled {
            let deadline = since + task.timeout
            if deadline > now {
                next = earliest(next, deadline)
            } else {
                task.settle(.failure(ReaderError.cardBusy.rpcError))
            }
        }
        return next
    }
}
