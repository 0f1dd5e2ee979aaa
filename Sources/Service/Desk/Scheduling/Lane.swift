import Posix
import SmartCard

/// One reader, with the thread that talks to it. It lives under the desk's lock.
final class Lane {
    enum Activity {
        case idle
        /// Connecting and beginning a transaction, which blocks while another program has one.
        case opening(since: Instant)
        case running(Job)
        case loosening
    }

    /// Why the card that seems to be there cannot be used for now.
    struct Obstacle {
        let error: ReaderError
        let retryAt: Instant

        init(_ error: ReaderError, at now: Instant) {
            self.error = error
            // pcscd takes up to 400 ms to notice a removal, and never notices a card that is back by then.
            retryAt = now + .milliseconds(error == .cardRemoved ? 500 : 100)
        }
    }

    /// Powering a card up takes a real reader a good part of this. Any longer, and another program is in the way.
    private static let openingPatience = Duration.seconds(1)

    let name: String
    let thread: SerialThread<CardPort>

    var isAttached = true
    var activity = Activity.idle
    var obstacle: Obstacle?
    private(set) var card: Reader.Card?

    /// How firmly the card should be kept, how firmly the port has it, and which card the port has.
    var grip = Grip()
    var portLevel = Grip.Level.none
    var portCard: Reader.Card?

    init(name: String, thread: SerialThread<CardPort>) {
        self.name = name
        self.thread = thread
    }

    /// Whether a request that names this reader, or none, means this lane.
    func answers(to reader: String?) -> Bool { reader == nil || reader == name }

    var isIdle: Bool { if case .idle = activity { true } else { false } }
    var job: Job? { if case .running(let job) = activity { job } else { nil } }

    /// Whether a job could start at this moment.
    var isOpen: Bool { isIdle && portLevel == .transaction && portCard == card }

    /// How firmly the port should have its card while no job runs.
    var wantedLevel: Grip.Level { portCard == card ? grip.level : .none }

    func show(_ card: Reader.Card?) {
        guard card != self.card else { return }
        if portCard != nil, portCard == self.card { thread.run { $0.forgetCard() } }
        self.card = card
        grip = Grip()
        obstacle = nil
    }

    /// Lets time pass, and returns when that next matters.
    func tick(_ now: Instant) -> Instant? {
        if let obstacle, obstacle.retryAt <= now { self.obstacle = nil }
        switch activity {
        case .idle:
            grip.lapse(at: now)
            return [grip.nextLapse, obstacle?.retryAt].compactMap { $0 }.min()
        case .opening(let since):
            return busySince(now) == nil ? since + Self.openingPatience : nil
        case .running(let job):
            return job.watch(now)
        case .loosening:
            return obstacle?.retryAt
        }
    }

    /// Since when something other than the worker's own work has kept the card from it.
    func busySince(_ now: Instant) -> Instant? {
        if case .opening(let since) = activity, now - since >= Self.openingPatience { return since }
        if obstacle?.error == .cardBusy || job?.isSettled == true { return now }
        return nil
    }
}
