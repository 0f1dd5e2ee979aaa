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
        case open(Lane, Reader.Card)
        case runOnCard(Job, Lane, Reader.Card)
        case loosen(Lane, to: Grip.Level)
        case runErrand(Errand, Lane)
    }

    /// The first job of a queue that has a card or can get one, so that later requests have something to wait for.
    private struct Contender {
        let job: Job
        /// The lanes that could serve it.
        let usable: [Lane]
    }

    var snapshot = ReaderSnapshot.success([])
    var lanes: [Lane] = []
    var hostLanes: [HostLane] = []
    var queues: [JobQueue] = []
    /// Those that still wait for earlier jobs. The rest are with their lanes.
    var errands: ArraySlice<Errand> = []
    /// Once set, nobody is there to be asked for a tap.
    var isUnattended = false
    var arrivals = 0
    /// The card that a request has had last.
    var lastUsedCard: Reader.Card?

    /// Whether no thread is at work, and no card is kept.
    var isAtRest: Bool {
        lanes.allSatisfy { $0.isIdle && $0.portLevel == .none } && hostLanes.allSatisfy { $0.running == nil }
    }

    func queue(of job: Job) -> JobQueue? {
        queues.first { $0.isFor(job) }
    }

    func job(numbered sequence: Int) -> Job? {
        queues.lazy.compactMap { $0.lineup[sequence] }.first ?? hostLanes.lazy.compactMap { $0.lineup[sequence] }.first
    }

    /// Brings everything up to date. Returns the work that this starts, and when to call again at the latest.
    mutating func advance(_ now: Instant) -> (moves: [Move], next: Instant?) {
        var moves: [Move] = []
        var next = tickLanes(now)
        for lane in hostLanes where !lane.isEmpty {
            next = earliest(next, lane.running?.watch(now))
            if let move = Self.startOnHost(lane) { moves.append(move) }
            freeFollowers(of: lane, now)
        }

        var contenders = queues.compactMap { review($0, now) }
        if contenders.count > 1 { contenders.sort { $0.job.sequence < $1.job.sequence } }
        queues.removeAll(where: \.lineup.isEmpty)
        for queue in queues { next = earliest(next, queue.earliestDeadline) }

        dispatchErrands(after: contenders, now)
        for lane in lanes where lane.isIdle && !lane.errands.isEmpty {
            if let move = Self.startErrand(on: lane, now) { moves.append(move) }
        }
        for (index, contender) in contenders.enumerated() where contender.job.isReadyForCard {
            if let move = Self.start(contender, after: contenders[..<index], now) { moves.append(move) }
        }
        for lane in lanes where lane.isIdle && lane.portLevel > lane.wantedLevel {
            lane.activity = .calling(since: now)
            moves.append(.loosen(lane, to: lane.wantedLevel))
        }
        lanes.removeAll { !$0.isAttached && $0.isIdle }
        // Lanes that have just been given work have new times to keep.
        return (moves, moves.isEmpty ? next : earliest(next, tickLanes(now)))
    }

    private func tickLanes(_ now: Instant) -> Instant? { lanes.reduce(nil) { earliest($0, $1.tick(now)) } }

    // MARK: Host work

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

    // MARK: Cards

    /// Ends those of a queue's jobs for which waiting is pointless, and tells the rest what to expect.
    private func review(_ queue: JobQueue, _ now: Instant) -> Contender? {
        while let job = queue.lineup.first()?.job {
            if job.isRunning, job.place == .card {
                queue.follow(.served, since: now, now: now)
                return Contender(job: job, usable: [])
            }
            let offer = Offer(to: job, of: queue, from: lanes, now: now)
            // Behind the worker's own work no clock runs, and nobody is asked to hold a card still.
            let outlook = job.isReadyForCard ? offer.outlook : .served

            if outlook != .served, let error = job.wait.lastResort,
                !(job.wait.isLastResortFixed && offer.hasEmptyReader)
            {
                job.settle(.failure(error))
            } else if outlook.needsPerson, let error = whyNoTapCanHelp(queue, offer) {
                queue.failWaiting(with: error)
            } else {
                queue.follow(outlook, since: offer.busySince ?? now, now: now)
            }
            if !job.isSettled { return offer.usable.isEmpty ? nil : Contender(job: job, usable: offer.usable) }
        }
        return nil
    }

    private func whyNoTapCanHelp(_ queue: JobQueue, _ offer: Offer) -> RPCError? {
        do { _ = try snapshot.resolve(queue.reader) } catch { return error }
        return offer.failure?.rpcError ?? (isUnattended ? .unattended : nil)
    }

    /// Requests for the same reader, or for any reader, run one at a time and in order. Only a job that has no card to
    /// use lets later ones by. One that is on a host thread keeps the lane that it would use.
    private static func start(_ contender: Contender, after earlier: ArraySlice<Contender>, _ now: Instant) -> Move? {
        let mayPass = contender.job.isGlance && earlier.contains { $0.job.place == .host(.questions) }
        guard let lane = contender.usable.first(where: { $0.job == nil }), lane.isIdle, let card = lane.card,
            mayPass || !earlier.contains(where: { $0.job.reader == contender.job.reader || $0.usable.first === lane })
        else { return nil }
        if lane.isOpen {
            lane.activity = .running(contender.job)
            contender.job.isRunning = true
            return .runOnCard(contender.job, lane, card)
        }
        guard lane.portLevel == .none || (lane.portLevel == .connection && lane.portCard == card) else { return nil }
        lane.activity = .calling(since: now)
        lane.portCard = card
        return .open(lane, card)
    }

    // MARK: Errands

    /// Gives each errand to its lanes, once no earlier job is ahead of it.
    private mutating func dispatchErrands(after contenders: [Contender], _ now: Instant) {
        while let errand = errands.first, !contenders.contains(where: { errand.isBehind($0.job) }) {
            errands.removeFirst()
            guard !errand.call.isSettled else { continue }
            let watched = lanes.filter { $0.isAttached && $0.answers(to: errand.reader) }
            switch errand.purpose {
            case .reader where watched.isEmpty:
                errand.settle(.failure(RPCError(.noReader, "The reader has been unplugged.")))
            case .reader:
                watched[0].errands.append((errand, now))
            case .release(let resets):
                let targets = lanesToRelease(among: watched, resets: resets)
                errand.lanesLeft = targets.count
                for lane in targets {
                    lane.grip = Grip()
                    lane.errands.append((errand, now))
                }
                if targets.isEmpty { errand.settle(.success([:])) }
            }
        }
    }

    /// The cards that are kept. If none is, a reset is for the card that was used last, or else presented last.
    private func lanesToRelease(among lanes: [Lane], resets: Bool) -> [Lane] {
        let gripped = lanes.filter { $0.grip.level != .none }
        guard resets, gripped.isEmpty else {
            // A lane whose job is stuck lets go when that ends, and nobody has to wait for it.
            for lane in gripped where lane.job != nil && !resets { lane.grip = Grip() }
            return gripped.filter { $0.job == nil || resets }
        }
        let occupied = lanes.filter { $0.card?.isMute == false }
        let meant = occupied.first { $0.card == lastUsedCard } ?? occupied.max { $0.precedence < $1.precedence }
        return meant.map { [$0] } ?? []
    }

    private static func startErrand(on lane: Lane, _ now: Instant) -> Move? {
        lane.errands.removeAll { $0.errand.call.isSettled }
        guard let errand = lane.errands.first?.errand else { return nil }
        lane.activity = .calling(since: now)
        errand.hasBegun = true
        return .runErrand(errand, lane)
    }
}
