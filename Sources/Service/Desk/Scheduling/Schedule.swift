import JSONRPC
import Posix
import SmartCard

/// Decides which job gets which thread and which card, and which must wait.
///
/// It never blocks and never reads the clock: it is told the time and what has happened, and returns `Move`s.
struct Schedule {
    /// Work for another thread, which reports back when it is done.
    enum Move {
        case runOnHost(Job, HostThread)
        case open(ReaderThread, Reader.Card)
        case runOnCard(Job, ReaderThread, Reader.Card)
        case release(ReaderThread, to: Hold.Level)
        case runTask(ReaderTask, ReaderThread)
        case tellHoldEnded(ReaderThread, Hold.End)
    }

    /// The first job of a queue, if it has a card or can get one now. Later jobs for the same reader wait behind it.
    private struct Contender {
        let job: Job
        /// The reader threads that could serve it.
        let usable: [ReaderThread]
    }

    var snapshot = ReaderSnapshot.success([])
    var readerThreads: [ReaderThread] = []
    var hostThreads: [HostThread] = []
    var queues: [JobQueue] = []
    /// The reader tasks that still wait for earlier jobs. The rest have been handed to their reader threads.
    var tasks: ArraySlice<ReaderTask> = []
    /// Once set, nobody is there to be asked for a tap.
    var isUnattended = false
    var arrivals = 0
    /// The card that a request has had last.
    var lastUsedCard: Reader.Card?

    /// Whether no thread is at work, and no card is kept.
    var isAtRest: Bool {
        readerThreads.allSatisfy { $0.isIdle && $0.portLevel == .none } && hostThreads.allSatisfy { $0.running == nil }
    }

    func queue(of job: Job) -> JobQueue? {
        queues.first { $0.isFor(job) }
    }

    func job(numbered sequence: Int) -> Job? {
        queues.lazy.compactMap { $0.jobs[sequence] }.first ?? hostThreads.lazy.compactMap { $0.jobs[sequence] }.first
    }

    /// Brings everything up to date. Returns the work that this starts, and when to call again at the latest.
    mutating func advance(_ now: Instant) -> (moves: [Move], next: Instant?) {
        var moves: [Move] = []
        var next = tickReaders(now)
        for thread in hostThreads where !thread.isEmpty {
            next = earliest(next, thread.running?.watch(now))
            if let move = Self.startOnHost(thread) { moves.append(move) }
            freeFollowers(of: thread, now)
        }

        var contenders = queues.compactMap { review($0, now) }
        if contenders.count > 1 { contenders.sort { $0.job.sequence < $1.job.sequence } }
        queues.removeAll(where: \.jobs.isEmpty)
        for queue in queues { next = earliest(next, queue.earliestDeadline) }

        dispatchTasks(after: contenders, now)
        for thread in readerThreads where thread.isIdle && !thread.tasks.isEmpty {
            if let move = Self.startTask(on: thread, now) { moves.append(move) }
        }
        for (index, contender) in contenders.enumerated() where contender.job.isReadyForCard {
            if let move = Self.start(contender, after: contenders[..<index], now) { moves.append(move) }
        }
        for thread in readerThreads where thread.isIdle && thread.portLevel > thread.wantedLevel {
            thread.activity = .calling(since: now)
            moves.append(.release(thread, to: thread.wantedLevel))
        }
        // Reader threads that have just been given work have new deadlines.
        if !moves.isEmpty { next = earliest(next, tickReaders(now)) }
        for thread in readerThreads {
            if let end = thread.untoldHoldEnd.take() { moves.append(.tellHoldEnded(thread, end)) }
        }
        readerThreads.removeAll { !$0.isAttached && $0.isIdle }
        return (moves, next)
    }

    private func tickReaders(_ now: Instant) -> Instant? { readerThreads.reduce(nil) { earliest($0, $1.tick(now)) } }

    // MARK: Host work

    private static func startOnHost(_ thread: HostThread) -> Move? {
        guard thread.running == nil, let job = thread.jobs.first()?.job else { return nil }
        thread.running = job
        job.isRunning = true
        return .runOnHost(job, thread)
    }

    private func freeFollowers(of thread: HostThread, _ now: Instant) {
        while let sequence = thread.nextFreedFollower() {
            guard let job = job(numbered: sequence) else { continue }
            job.queuesToWaitFor -= 1
            job.clock.stop(at: now)
            queue(of: job)?.inform(job)
        }
    }

    // MARK: Cards

    /// Fails the jobs of a queue that no tap can help, and updates the others' clocks and prompts.
    private func review(_ queue: JobQueue, _ now: Instant) -> Contender? {
        while let job = queue.jobs.first()?.job {
            if job.isRunning, job.place == .card {
                queue.follow(.served, since: now, now: now)
                return Contender(job: job, usable: [])
            }
            let choice = ReaderChoice(to: job, of: queue, from: readerThreads, now: now)
            // Behind the worker's own work no clock runs, and nobody is asked to hold a card still.
            let availability = job.isReadyForCard ? choice.availability : .served

            if availability != .served, let error = job.wait.lastResort,
                !(job.wait.isLastResortFixed && choice.hasEmptyReader)
            {
                job.settle(.failure(error))
            } else if availability.needsPerson, let error = whyNoTapCanHelp(queue, choice) {
                queue.failWaiting(with: error)
            } else {
                queue.follow(availability, since: choice.busySince ?? now, now: now)
            }
            if !job.isSettled { return choice.usable.isEmpty ? nil : Contender(job: job, usable: choice.usable) }
        }
        return nil
    }

    private func whyNoTapCanHelp(_ queue: JobQueue, _ choice: ReaderChoice) -> RPCError? {
        do { _ = try snapshot.resolve(queue.reader) } catch { return error }
        return choice.failure?.rpcError ?? (isUnattended ? .unattended : nil)
    }

    /// Requests for the same reader, or for any reader, run one at a time and in order. Only a job that has no card to
    /// use lets later ones by. One that is on a host thread keeps the reader thread that it would use.
    private static func start(_ contender: Contender, after earlier: ArraySlice<Contender>, _ now: Instant) -> Move? {
        let mayPass =
            contender.job.call.overtakes
            || (contender.job.isBackground && earlier.contains { $0.job.place == .host(.questions) })
        guard let thread = contender.usable.first(where: { $0.job == nil }), thread.isIdle, let card = thread.card,
            mayPass || !earlier.contains(where: { $0.job.reader == contender.job.reader || $0.usable.first === thread })
        else { return nil }
        if thread.isOpen {
            thread.activity = .running(contender.job)
            contender.job.isRunning = true
            return .runOnCard(contender.job, thread, card)
        }
        guard thread.portLevel == .none || (thread.portLevel == .connection && thread.portCard == card) else {
            return nil
        }
        thread.activity = .calling(since: now)
        thread.portCard = card
        return .open(thread, card)
    }

    // MARK: Reader tasks

    /// Gives each reader task to its reader threads, once no earlier job is ahead of it.
    private mutating func dispatchTasks(after contenders: [Contender], _ now: Instant) {
        while let task = tasks.first, !contenders.contains(where: { task.isBehind($0.job) }) {
            tasks.removeFirst()
            guard !task.call.isSettled else { continue }
            let watched = readerThreads.filter { $0.isAttached && $0.answers(to: task.reader) }
            switch task.purpose {
            case .reader where watched.isEmpty:
                task.settle(.failure(RPCError(.noReader, "The reader has been unplugged.")))
            case .reader:
                watched[0].add(task, at: now)
            case .release(let resets):
                let targets = readersToRelease(among: watched, resets: resets)
                task.readersLeft = targets.count
                for thread in targets {
                    thread.hold = Hold()
                    thread.add(task, at: now)
                }
                if targets.isEmpty { task.settle(.success([:])) }
            }
        }
    }

    /// The cards that are kept. If none is, a reset is for the card that was used last, or else presented last.
    private func readersToRelease(among readerThreads: [ReaderThread], resets: Bool) -> [ReaderThread] {
        let held = readerThreads.filter { $0.hold.level != .none }
        guard resets, held.isEmpty else {
            // A reader thread whose job is stuck lets go when that ends, and nobody has to wait for it.
            for thread in held where thread.job != nil && !resets { thread.hold = Hold() }
            return held.filter { $0.job == nil || resets }
        }
        let occupied = readerThreads.filter { $0.card?.isMute == false }
        let meant = occupied.first { $0.card == lastUsedCard } ?? occupied.max { $0.precedence < $1.precedence }
        return meant.map { [$0] } ?? []
    }

    private static func startTask(on thread: ReaderThread, _ now: Instant) -> Move? {
        while thread.tasks.first?.task.call.isSettled == true { thread.tasks.removeFirst() }
        guard let task = thread.tasks.first?.task else { return nil }
        thread.activity = .calling(since: now)
        task.hasBegun = true
        return .runTask(task, thread)
    }
}
