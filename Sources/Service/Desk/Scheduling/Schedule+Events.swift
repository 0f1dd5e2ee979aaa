import JSONRPC
import Posix
import SmartCard

/// What the schedule is told: of readers, of requests, and of moves that have been made. `advance` must follow each.
extension Schedule {
    // MARK: Readers

    mutating func show(_ snapshot: ReaderSnapshot, makeThread: (_ reader: String) -> SerialThread<CardPort>) {
        self.snapshot = snapshot
        let readers = (try? snapshot.get()) ?? []
        for reader in readers where lane(named: reader.name) == nil {
            lanes.append(Lane(name: reader.name, thread: makeThread(reader.name)))
        }
        for lane in lanes {
            let reader = readers.first { $0.name == lane.name }
            lane.isAttached = reader != nil
            lane.show(reader?.occupant)
        }
    }

    func lane(named name: String) -> Lane? { lanes.first { $0.name == name } }

    // MARK: Requests

    /// Returns the sequence number by which it can be cancelled.
    mutating func admit(_ work: Work, at place: Place, reader: String?, timeout: Duration, call: Call, now: Instant)
        -> Int
    {
        arrivals += 1
        let job = Job(sequence: arrivals, work: work, at: place, reader: reader, timeout: timeout, call: call, now: now)
        if work.needsCard {
            for lane in lanes {
                lane.giveMuteCardAnotherTry()
                job.wait.insertionsAtArrival = max(job.wait.insertionsAtArrival, lane.card?.insertion ?? 0)
            }
            if queue(of: job) == nil { queues.append(JobQueue(for: job)) }
            queue(of: job)?.lineup.append(job)
            for lane in hostLanes where work.follows.contains(lane.queue) { lane.holdBack(job) }
        }
        send(job, to: place, now)
        return job.sequence
    }

    mutating func admit(_ purpose: Errand.Purpose, reader: String?, timeout: Duration, call: Call) -> Int {
        arrivals += 1
        errands.append(Errand(sequence: arrivals, reader: reader, purpose: purpose, timeout: timeout, call: call))
        return arrivals
    }

    func cancel(_ sequence: Int, with error: RPCError, now: Instant) {
        guard let job = job(numbered: sequence) else { return }
        job.cancel(with: error, at: now)
        if job.isSettled { forget(job) }
    }

    /// An errand that is with no lane yet has done nothing.
    func cancelErrand(_ sequence: Int, of call: Call, with error: RPCError) {
        let errand = lanes.lazy.compactMap(\.errands.first?.errand).first { $0.sequence == sequence }
        if let errand { errand.settle(.failure(error)) } else { call.settle(.failure(error)) }
    }

    // MARK: Moves

    func didOpen(_ reader: String, obstacle: CardPort.Obstacle?, now: Instant) {
        guard let lane = lane(named: reader) else { return }
        lane.activity = .idle
        lane.portLevel = obstacle == nil ? .transaction : .none
        // A card that has powered up has been shown anew by now. One that still shows as mute is of no use.
        let obstacle = obstacle ?? (lane.card?.isMute == true ? .mute : nil)
        if let obstacle, lane.portCard == lane.card { lane.meet(obstacle, now: now) }
    }

    func didRunErrand(on reader: String, _ outcome: Outcome) {
        guard let lane = lane(named: reader), !lane.errands.isEmpty else { return }
        let errand = lane.errands.removeFirst().errand
        lane.activity = .idle
        if case .release = errand.purpose { lane.portLevel = .none }
        errand.lanesLeft -= 1
        if errand.lanesLeft == 0 || (try? outcome.get()) == nil { errand.settle(outcome) }
    }

    func didLoosen(_ reader: String, to level: Grip.Level) {
        lane(named: reader)?.activity = .idle
        lane(named: reader)?.portLevel = level
    }

    mutating func didRun(on queue: HostQueue, _ verdict: Runner.Verdict, now: Instant) {
        guard let lane = hostLanes.first(where: { $0.queue == queue }), let job = lane.running else { return }
        lane.running = nil
        lane.lineup.remove(job)
        conclude(job, verdict, now)
    }

    /// Takes what a job has asked of the grip. Returns how firmly the port is to keep the card from here on.
    func didTalk(on reader: String, _ report: Runner.CardReport, now: Instant) -> Grip.Level {
        guard let lane = lane(named: reader), lane.portCard == lane.card else { return .none }
        lane.grip.apply(report.gripChanges, at: now)
        if report.hasLostCard { lane.meet(.cardLeft, now: now) }
        return lane.wantedLevel
    }

    /// Follows `didTalk`, once the port has let go as far as `level`.
    mutating func didRun(on reader: String, _ verdict: Runner.Verdict, keeping level: Grip.Level, now: Instant) {
        guard let lane = lane(named: reader), let job = lane.job, let card = lane.portCard else { return }
        didLoosen(reader, to: level)
        switch verdict {
        case .answered(let outcome):
            if outcome.cameFromCard { job.confirmCard(on: reader) }
            lastUsedCard = card
        case .goesOn:
            job.confirmCard(on: reader)
            job.wait.lastResort = nil
            job.wait.isForItsOwnCard = true
            lastUsedCard = card
        case .interrupted:
            job.wait.interrupt(at: card.insertion, knownWrongCards: queue(of: job)?.foreign ?? [], now: now)
            if job.cancellation == nil { job.prompt() }
        case .passedOver(let reason):
            passOver(card, reason, for: job)
        }
        conclude(job, verdict, now)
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

    private mutating func conclude(_ job: Job, _ verdict: Runner.Verdict, _ now: Instant) {
        job.isRunning = false
        switch (verdict, job.cancellation) {
        case (.answered(let outcome), _): job.settle(outcome)
        case (_, let cancellation?): job.settle(.failure(cancellation))
        case (.goesOn(let place), nil): send(job, to: place, now)
        case (.interrupted, nil), (.passedOver, nil): send(job, to: .card, now)
        }
        if job.isSettled { forget(job) }
    }

    private mutating func send(_ job: Job, to place: Place, _ now: Instant) {
        job.place = place
        job.wait.stopClock(at: now)
        switch place {
        case .card:
            queue(of: job)?.inform(job)
        case .host(let queue):
            // Such a step comes after a chain's last card step, and may wait for a person. The card need not.
            if job.wait.isForItsOwnCard, queue != .quick, job.hostQueues.contains(queue) {
                self.queue(of: job)?.lineup.remove(job)
            }
            if !hostLanes.contains(where: { $0.queue == queue }) { hostLanes.append(HostLane(queue: queue)) }
            hostLanes.first { $0.queue == queue }?.lineup.append(job)
        }
    }

    private func forget(_ job: Job) {
        queue(of: job)?.lineup.remove(job)
        for lane in hostLanes { lane.lineup.remove(job) }
    }
}

extension Outcome {
    /// Whether the card that gave it was the one that the request was waiting for.
    fileprivate var cameFromCard: Bool {
        guard case .failure(let error) = self else { return true }
        return error.kind != .wrongCard && !error.kind.hasOutcome
    }
}
