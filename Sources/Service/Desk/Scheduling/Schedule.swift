import JSONRPC
import Posix
import SmartCard

/// Decides which job gets which card, and which must wait. It never blocks: what does is returned as a `Move`.
struct Schedule {
    /// Work for a lane's thread.
    enum Move {
        case open(Lane)
        case run(Job, on: Lane, Reader.Card)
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

    private(set) var snapshot = ReaderSnapshot.success([])
    private(set) var lanes: [Lane] = []
    var releases: ArraySlice<Release> = []
    /// Once set, nobody is there to be asked for a tap.
    var isUnattended = false
    private var queues: [JobQueue] = []
    private var arrivals = 0

    mutating func nextSequence() -> Int {
        arrivals += 1
        return arrivals
    }

    mutating func show(_ snapshot: ReaderSnapshot, in system: any ReaderSystem) {
        self.snapshot = snapshot
        let readers = (try? snapshot.get()) ?? []
        for reader in readers where !lanes.contains(where: { $0.name == reader.name }) {
            lanes.append(Lane(name: reader.name, system: system))
        }
        for lane in lanes {
            let reader = readers.first { $0.name == lane.name }
            lane.isAttached = reader != nil
            lane.show(reader?.card)
        }
    }

    mutating func enqueue(_ job: Job) {
        if queue(of: job) == nil { queues.append(JobQueue(reader: job.reader, application: job.task.application)) }
        queue(of: job)?.append(job)
    }

    func queue(of job: Job) -> JobQueue? {
        queues.first { $0.reader == job.reader && $0.application == job.task.application }
    }

    /// Brings everything up to date. Returns the work that this starts, and when to call again at the latest.
    mutating func advance(_ now: Instant) -> (moves: [Move], next: Instant?) {
        var times = lanes.compactMap { $0.tick(now) }
        let prospects = queues.compactMap { queue in review(queue, now).map { (queue: queue, job: $0, lanes: $1) } }
            .sorted { $0.job.sequence < $1.job.sequence }
        queues = prospects.map(\.queue)
        times += queues.compactMap(\.earliestDeadline)

        var moves = release(after: prospects.filter { $0.job.isRunning || !$0.lanes.isEmpty }.map(\.job))
        // Requests for the same reader, or for any reader, run one at a time and in order. Only a job that has
        // no card to use lets later ones by, and only those that want another application.
        var claimed: Set<String?> = []
        for (queue, job, usable) in prospects where !claimed.contains(queue.reader) {
            if job.isRunning || !usable.isEmpty { claimed.insert(queue.reader) }
            if !job.isRunning, let move = start(job, on: usable, now) { moves.append(move) }
        }
        moves += lanes.compactMap(Self.loosenIfDue)
        lanes.removeAll { !$0.isAttached && $0.isIdle }
        // Lanes that have just been given work have new times to keep.
        if !moves.isEmpty { times += lanes.compactMap { $0.tick(now) } }
        return (moves, times.min())
    }

    /// Tells a queue's jobs what to expect. Returns its first job, if one is left, with the lanes that could serve it.
    private func review(_ queue: JobQueue, _ now: Instant) -> (Job, [Lane])? {
        while let job = queue.first {
            let watched = lanes.filter { $0.isAttached && (queue.reader ?? $0.name) == $0.name }
            let present = watched.filter { $0.card != nil }
            let wrong = present.filter { $0.holdsCard(in: queue.foreign) || $0.holdsCard(in: job.rejected) }
            let candidates = present.filter { lane in !wrong.contains { $0 === lane } }
            let usable = candidates.filter { $0.obstacle == nil && $0.busySince(now) == nil }
            let busySince = candidates.compactMap { $0.busySince(now) }.min()
            let wrongCard = wrong.compactMap { lane in lane.card.map { (lane.name, $0.insertion) } }.max { $0.1 < $1.1 }
            let outlook: Outlook =
                job.isRunning || !usable.isEmpty
                ? .served
                : busySince != nil
                    ? .busy(hasEmptyReader: present.count < watched.count) : wrongCard.map(Outlook.wrongCard) ?? .noCard

            if outlook != .served, let error = job.lastResort {
                job.settle(.failure(error))
            } else if let error = obstruction(for: queue, candidates, outlook) {
                queue.failWaiting(with: error)
            } else {
                queue.follow(outlook, since: busySince ?? now, now: now)
            }
            if !job.isSettled { return (job, usable) }
        }
        return nil
    }

    /// Why waiting would be pointless.
    private func obstruction(for queue: JobQueue, _ candidates: [Lane], _ outlook: Outlook) -> RPCError? {
        guard outlook.needsPerson else { return nil }
        do { _ = try snapshot.resolve(queue.reader) } catch { return error }
        if let error = candidates.lazy.compactMap(\.obstacle?.error).first(where: { $0 != .cardRemoved }) {
            return error.rpcError
        }
        return isUnattended ? .unattended : nil
    }

    private func start(_ job: Job, on usable: [Lane], _ now: Instant) -> Move? {
        // A card that is held, or whose PIN has just been verified, is the one that the host means.
        let gripped = usable.filter { $0.grip.level != .none }
        let choices = gripped.isEmpty ? usable : gripped
        if let lane = choices.first(where: \.isOpen), let card = lane.card {
            lane.activity = .running(job)
            job.isRunning = true
            return .run(job, on: lane, card)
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
            let gripped = lanes.filter { $0.grip.level != .none && (release.reader ?? $0.name) == $0.name }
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

extension Lane {
    fileprivate func holdsCard(in insertions: Set<Int>) -> Bool {
        card.map { insertions.contains($0.insertion) } ?? false
    }
}
