import JSONRPC
import Posix
import SmartCard

/// Decides which job gets which thread and which card, and which must wait.
///
/// It never blocks and never reads the clock: it is told the time and what has happened, and returns `Move`s.
struct Schedule {
    /// Work for another thread, which reports back when it is done.
    enum Move {
        case runOnHost(Job, HostLane)
        case open(Lane)
        case runOnCard(Job, Lane, Reader.Card)
        case loosen(Lane, to: Grip.Level)
        /// Answers a `card.release`, after the lane's earlier moves.
        case acknowledge(Call, after: Lane?)
    }

    /// A `card.release` that waits for the requests before it.
    struct Release {
        let sequence: Int
        let reader: String?
        let call: Call

        func isBehind(_ job: Job) -> Bool {
            job.sequence < sequence && (job.reader == nil || reader == nil || job.reader == reader)
        }
    }

    /// The first job of a queue, with the lanes that could serve it.
    private struct Contender {
        let queue: JobQueue
        let job: Job
        let usable: [Lane]

        /// Whether it has a card or will get one, so that later jobs have something to wait for.
        var isServed: Bool { !usable.isEmpty || (job.isRunning && job.place == .card) }
    }

    var snapshot = ReaderSnapshot.success([])
    var lanes: [Lane] = []
    var hostLanes: [HostLane] = []
    var queues: [JobQueue] = []
    var releases: ArraySlice<Release> = []
    /// Once set, nobody is there to be asked for a tap.
    var isUnattended = false
    var arrivals = 0

    /// Whether no thread is at work, and no card is kept.
    var isAtRest: Bool {
        lanes.allSatisfy { $0.isIdle && $0.portLevel == .none } && hostLanes.allSatisfy { $0.running == nil }
    }

    func queue(of job: Job) -> JobQueue? {
        queues.first { $0.reader == job.reader && $0.application == job.application }
    }

    func job(numbered sequence: Int) -> Job? {
        queues.lazy.compactMap { $0.lineup[sequence] }.first ?? hostLanes.lazy.compactMap { $0.lineup[sequence] }.first
    }

    /// Brings everything up to date. Returns the work that this starts, and when to call again at the latest.
    mutating func advance(_ now: Instant) -> (moves: [Move], next: Instant?) {
        var times = lanes.compactMap { $0.tick(now) } + hostLanes.compactMap { $0.running?.watch(now) }
        var moves = hostLanes.compactMap(Self.startOnHost)
        for lane in hostLanes { freeFollowers(of: lane, now) }

        let contenders = queues.compactMap { review($0, now) }.sorted { $0.job.sequence < $1.job.sequence }
        queues = contenders.map(\.queue)
        times += queues.compactMap(\.earliestDeadline)

        moves += release(after: contenders.filter(\.isServed).map(\.job))
        // Requests for the same reader, or for any reader, run one at a time and in order. Only a job that has
        // no card to use lets later ones by, and only those that want another application.
        var claimed: Set<String?> = []
        for contender in contenders where contender.isServed && claimed.insert(contender.queue.reader).inserted {
            if contender.job.isReadyForCard, let move = Self.start(contender, now) { moves.append(move) }
        }
        moves += lanes.compactMap(Self.loosenIfDue)
        lanes.removeAll { !$0.isAttached && $0.isIdle }
        // Lanes that have just been given work have new times to keep.
        if !moves.isEmpty { times += lanes.compactMap { $0.tick(now) } }
        return (moves, times.min())
    }

    private static func startOnHost(_ lane: HostLane) -> Move? {
        guard lane.running == nil, let job = lane.lineup.first()?.job else { return nil }
        lane.running = job
        job.isRunning = true
        return .runOnHost(job, lane)
    }

    private func freeFollowers(of lane: HostLane, _ now: Instant) {
        while let sequence = lane.nextFreedFollower() {
            guard let job = job(numbered: sequence) else { continue }
            job.queuesToWaitFor -= 1
            job.wait.stopClock(at: now)
            queue(of: job)?.inform(job)
        }
    }

    /// Ends those of a queue's jobs for which waiting is pointless, and tells the rest what to expect.
    private func review(_ queue: JobQueue, _ now: Instant) -> Contender? {
        while let job = queue.lineup.first()?.job {
            let offer = Offer(to: job, of: queue, from: lanes, now: now)
            // Behind the worker's own work no clock runs, and nobody is asked to hold a card still.
            let outlook = job.isReadyForCard ? offer.outlook : .served

            if outlook != .served, let wrongCard = job.wait.lastResort {
                job.settle(.failure(wrongCard.rpcError))
            } else if outlook.needsPerson, let error = whyNoTapCanHelp(queue, offer) {
                queue.failWaiting(with: error)
            } else {
                queue.follow(outlook, since: offer.busySince ?? now, now: now)
            }
            if !job.isSettled { return Contender(queue: queue, job: job, usable: offer.usable) }
        }
        return nil
    }

    private func whyNoTapCanHelp(_ queue: JobQueue, _ offer: Offer) -> RPCError? {
        do { _ = try snapshot.resolve(queue.reader) } catch { return error }
        return offer.failure?.rpcError ?? (isUnattended ? .unattended : nil)
    }

    private static func start(_ contender: Contender, _ now: Instant) -> Move? {
        // A card that is held, or whose PIN has just been verified, is the one that the host means.
        let gripped = contender.usable.filter { $0.grip.level != .none }
        let choices = gripped.isEmpty ? contender.usable : gripped
        if let lane = choices.first(where: \.isOpen), let card = lane.card {
            lane.activity = .running(contender.job)
            contender.job.isRunning = true
            return .runOnCard(contender.job, lane, card)
        }
        guard let lane = choices.first(where: { $0.job == nil }), lane.isIdle,
            lane.portLevel == .none || lane.portCard == lane.card
        else { return nil }
        lane.activity = .opening(since: now)
        lane.portCard = lane.card
        return .open(lane)
    }

    private mutating func release(after served: [Job]) -> [Move] {
        var moves: [Move] = []
        while let release = releases.first, !served.contains(where: release.isBehind) {
            releases.removeFirst()
            guard !release.call.isSettled else { continue }
            let gripped = lanes.filter { $0.grip.level != .none && $0.answers(to: release.reader) }
            for lane in gripped { lane.grip = Grip() }
            moves += gripped.compactMap(Self.loosenIfDue)
            moves.append(.acknowledge(release.call, after: gripped.last { $0.job == nil }))
        }
        return moves
    }

    private static func loosenIfDue(_ lane: Lane) -> Move? {
        guard lane.isIdle, lane.portLevel > lane.wantedLevel else { return nil }
        lane.activity = .loosening
        return .loosen(lane, to: lane.wantedLevel)
    }
}
