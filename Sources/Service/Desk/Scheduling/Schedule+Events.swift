import JSONRPC
import Posix
import SmartCard

/// What the schedule is told: of readers, of requests, and of moves that have been made. `advance` must follow each.
extension Schedule {
    // MARK: Readers

    mutating func show(_ snapshot: ReaderSnapshot, makeThread: (_ reader: String) -> SerialThread<ReaderPort>) {
        self.snapshot = snapshot
        let readers = (try? snapshot.get()) ?? []
        for reader in readers where thread(named: reader.name) == nil {
            readerThreads.append(ReaderThread(name: reader.name, thread: makeThread(reader.name)))
        }
        for thread in readerThreads {
            let reader = readers.first { $0.name == thread.name }
            thread.isAttached = reader != nil
            thread.show(reader?.occupant)
        }
    }

    func thread(named name: String) -> ReaderThread? { readerThreads.first { $0.name == name } }

    // MARK: Requests

    /// Returns the sequence number by which it can be cancelled.
    mutating func admit(_ work: Work, at place: Place, reader: String?, timeout: Duration, call: Call, now: Instant)
        -> Int
    {
        arrivals += 1
        let job = Job(sequence: arrivals, work: work, at: place, reader: reader, timeout: timeout, call: call, now: now)
        if work.needsCard {
            for thread in readerThreads {
                thread.giveMuteCardAnotherTry()
                job.insertionsAtArrival = max(job.insertionsAtArrival, thread.card?.insertion ?? 0)
            }
            if queue(of: job) == nil { queues.append(JobQueue(for: job)) }
            queue(of: job)?.jobs.append(job)
            for thread in hostThreads where !call.overtakes && work.follows.contains(thread.queue) {
                thread.holdBack(job)
            }
        }
        send(job, to: place, now)
        return job.sequence
    }

    mutating func admit(_ purpose: ReaderTask.Purpose, reader: String?, timeout: Duration, call: Call) -> Int {
        arrivals += 1
        let task = ReaderTask(sequence: arrivals, reader: reader, purpose: purpose, timeout: timeout, call: call)
        tasks.insert(task, at: call.overtakes ? tasks.startIndex : tasks.endIndex)
        return arrivals
    }

    func cancel(_ sequence: Int, with error: RPCError, now: Instant) {
        guard let job = job(numbered: sequence) else { return }
        job.cancel(with: error, at: now)
        if job.isSettled { forget(job) }
    }

    /// A reader task that is with no reader thread yet has done nothing.
    func cancelTask(_ sequence: Int, of call: Call, with error: RPCError) {
        let task = readerThreads.lazy.compactMap(\.tasks.first?.task).first { $0.sequence == sequence }
        if let task { task.settle(.failure(error)) } else { call.settle(.failure(error)) }
    }

    // MARK: Moves

    func didOpen(_ reader: String, obstacle: ReaderPort.Obstacle?, now: Instant) {
        guard let thread = thread(named: reader) else { return }
        thread.activity = .idle
        thread.portLevel = obstacle == nil ? .transaction : .none
        // A card that has powered up has been shown anew by now. One that still shows as mute is of no use.
        let obstacle = obstacle ?? (thread.card?.isMute == true ? .mute : nil)
        if let obstacle, thread.portCard == thread.card { thread.meet(obstacle, now: now) }
    }

    func didRunTask(on reader: String, _ outcome: Outcome) {
        guard let thread = thread(named: reader), !thread.tasks.isEmpty else { return }
        let task = thread.tasks.removeFirst().task
        thread.activity = .idle
        if case .release = task.purpose { thread.portLevel = .none }
        task.readersLeft -= 1
        if task.readersLeft == 0 || (try? outcome.get()) == nil { task.settle(outcome) }
    }

    func didRelease(_ reader: String, to level: Hold.Level) {
        thread(named: reader)?.activity = .idle
        thread(named: reader)?.portLevel = level
    }

    mutating func didRun(on queue: HostQueue, _ end: Runner.TurnEnd, now: Instant) {
        guard let thread = hostThreads.first(where: { $0.queue == queue }), let job = thread.running else { return }
        thread.running = nil
        thread.jobs.remove(job)
        conclude(job, end, now)
    }

    /// Takes what a job has asked of the hold. Returns how firmly the port is to keep the card from here on.
    func didTalk(on reader: String, _ report: Runner.CardReport, now: Instant) -> Hold.Level {
        guard let thread = thread(named: reader), thread.portCard == thread.card else { return .none }
        thread.hold.apply(report.holdChanges, at: now)
        if report.hasLostCard { thread.meet(.cardLeft, now: now) }
        return thread.wantedLevel
    }

    /// Follows `didTalk`, once the port has let go as far as `level`.
    mutating func didRun(on reader: String, _ end: Runner.TurnEnd, keeping level: Hold.Level, now: Instant) {
        guard let thread = thread(named: reader), let job = thread.job, let card = thread.portCard else { return }
        didRelease(reader, to: level)
        switch end {
        case .answered(let outcome):
            if outcome.cameFromCard { job.confirmCard(on: reader) }
            lastUsedCard = card
        case .goesOn:
            job.confirmCard(on: reader)
            job.wait.lastResort = nil
            job.wait.isForItsOwnCard = true
            lastUsedCard = card
        case .interrupted:
            job.interrupt(at: card.insertion, knownWrongCards: queue(of: job)?.foreign ?? [], now: now)
            if job.cancellation == nil { job.prompt() }
        case .passedOver(let reason):
            passOver(card, reason, for: job)
        }
        conclude(job, end, now)
    }

    private func passOver(_ card: Reader.Card, _ reason: any Error, for job: Job) {
        job.wait.rejected.insert(card.insertion)
        switch reason {
        case WrongCard.foreign(let expected, _) where job.reader == nil:
            job.wait.missingApplication = expected
            // A chain that skips its first step misses another application than the one that it queued for.
            if job.application == expected { queue(of: job)?.foreign.insert(card.insertion) }
        case WrongCard.storageTag where job.reader == nil:
            if job.application != nil { queue(of: job)?.foreign.insert(card.insertion) }
        default:
            let isFixed = card.mayBeFixed && !(reason is WrongCard)
            // What a fixed card did must not hide what was wrong with one that the user presented.
            guard !job.wait.isForItsOwnCard, job.wait.lastResort == nil || !isFixed else { return }
            job.wait.lastResort = RPCError(mapping: reason)
            job.wait.isLastResortFixed = isFixed
        }
    }

    private mutating func conclude(_ job: Job, _ end: Runner.TurnEnd, _ now: Instant) {
        job.isRunning = false
        switch (end, job.cancellation) {
        case (.answered(let outcome), _): job.settle(outcome)
        case (_, let cancellation?): job.settle(.failure(cancellation))
        case (.goesOn(let place), nil): send(job, to: place, now)
        case (.interrupted, nil), (.passedOver, nil): send(job, to: .card, now)
        }
        if job.isSettled { forget(job) }
    }

    private mutating func send(_ job: Job, to place: Place, _ now: Instant) {
        job.place = place
        job.clock.stop(at: now)
        switch place {
        case .card:
            queue(of: job)?.inform(job)
        case .host(let queue):
            // Such a step comes after a chain's last card step, and may wait for a person. The card need not.
            if job.wait.isForItsOwnCard, queue != .quick, job.hostQueues.contains(queue) {
                self.queue(of: job)?.jobs.remove(job)
            }
            let queue = job.call.overtakes ? .overtaking : queue
            if !hostThreads.contains(where: { $0.queue == queue }) { hostThreads.append(HostThread(queue: queue)) }
            hostThreads.first { $0.queue == queue }?.jobs.append(job)
        }
    }

    private func forget(_ job: Job) {
        queue(of: job)?.jobs.remove(job)
        for thread in hostThreads { thread.jobs.remove(job) }
    }
}

extension Outcome {
    /// Whether the card that gave it was the one that the request was waiting for.
    fileprivate var cameFromCard: Bool {
        guard case .failure(let error) = self else { return true }
        return error.kind != .wrongCard && !error.kind.hasOutcome
    }
}
