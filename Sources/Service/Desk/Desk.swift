import JSONRPC
import Posix
import SmartCard

/// Serves requests with the cards on the readers: it keeps the `Schedule` behind a lock and carries out its moves.
///
/// No reader is ever called under that lock, so a stuck one holds up nothing but its own lane.
final class Desk: Sendable {
    private let schedule = Monitor(Schedule())
    private let alarm = Alarm()
    private let system: any ReaderSystem
    private let sink: any MessageSink
    private let isTracing: Bool

    init(system: any ReaderSystem, sink: any MessageSink, isTracing: Bool) {
        self.system = system
        self.sink = sink
        self.isTracing = isTracing
    }

    func show(_ snapshot: ReaderSnapshot) { update { schedule, _ in schedule.show(snapshot, in: system) } }

    /// Queues a task. Throws at once if there is no reader for it.
    func submit(_ task: CardTask, _ options: TapOptions, for call: Call) throws(RPCError) {
        system.refresh()
        let reader = try schedule.read(\.snapshot).resolve(options.reader)
        update { schedule, _ in
            let job = Job(
                sequence: schedule.nextSequence(), reader: reader, timeout: options.timeout, task: task, call: call)
            call.onCancel { self.cancel(job, with: $0) }
            schedule.enqueue(job)
        }
    }

    /// Lets go of held cards, once the requests before this one have had them.
    func release(reader wanted: String?, for call: Call) throws(RPCError) {
        if wanted != nil { system.refresh() }
        let reader = wanted == nil ? nil : try schedule.read(\.snapshot).resolve(wanted)
        call.onCancel { call.settle(.failure($0)) }
        update { schedule, _ in
            schedule.releases.append(.init(sequence: schedule.nextSequence(), reader: reader, call: call))
        }
    }

    /// From now on a job that would wait for a person is cancelled.
    func stopPrompting() { update { schedule, _ in schedule.isUnattended = true } }

    /// Ends all transactions. pcscd resets the card of a program that exits inside one, which others would notice.
    func close(by deadline: Instant) {
        update { schedule, _ in
            for lane in schedule.lanes { lane.grip = Grip() }
        }
        schedule.wait(until: deadline) { $0.lanes.allSatisfy { $0.isIdle && $0.portLevel == .none } }
    }

    private func cancel(_ job: Job, with error: RPCError) {
        update { schedule, now in
            job.cancel(with: error, at: now)
            if job.isSettled { schedule.queue(of: job)?.forget(job) }
        }
    }

    private func update(_ change: (inout Schedule, _ now: Instant) -> Void) {
        schedule.withLock { schedule in
            let now = Instant.now
            change(&schedule, now)
            let (moves, next) = schedule.advance(now)
            for move in moves { begin(move) }
            if let next { alarm.ring(noLaterThan: next) { self.update { _, _ in } } }
        }
    }

    // MARK: Moves

    private func begin(_ move: Schedule.Move) {
        switch move {
        case .open(let lane):
            lane.thread.run { self.open(lane) }
        case .run(let job, let lane, let card):
            let contact = RequestTap.Contact(
                reader: lane.name, card: card, port: lane.port, presentation: lane.presentation)
            let tap = job.tap ?? RequestTap(call: job.call, contact: contact, isTracing: isTracing)
            job.tap = tap
            lane.thread.run { self.run(job, with: tap, contact, on: lane) }
        case .loosen(let lane, let level):
            lane.thread.run {
                lane.port.loosen(to: level)
                self.update { _, _ in
                    lane.activity = .idle
                    lane.portLevel = level
                }
            }
        case .acknowledge(let call, let lane?):
            lane.thread.run { call.settle(.success([:])) }
        case .acknowledge(let call, nil):
            call.settle(.success([:]))
        }
    }

    private func open(_ lane: Lane) {
        let result = Result { () throws(ReaderError) in try lane.port.open() }
        update { _, now in
            lane.activity = .idle
            lane.portLevel = .transaction
            guard case .failure(let error) = result else { return }
            lane.portLevel = .none
            lane.grip = Grip()
            if lane.portCard == lane.card { lane.obstacle = .init(error, at: now) }
        }
    }

    private func run(_ job: Job, with tap: RequestTap, _ contact: RequestTap.Contact, on lane: Lane) {
        let card = contact.card
        let verdict = tap.attempt(job.task.run, on: contact) {
            self.schedule.withLock { _ in job.confirmCard(on: lane.name) }
        }

        // The card is let go before the answer is sent, so that a host can hand it straight to another program.
        let level = schedule.withLock { _ in
            if lane.card == card {
                lane.grip.apply(tap.gripChanges, at: .now)
                if tap.hasLostCard {
                    lane.grip = Grip()
                    lane.obstacle = .init(.cardRemoved, at: .now)
                }
            }
            return lane.wantedLevel
        }
        lane.port.loosen(to: level)
        // A host that has stopped reading pauses the lane here, where no clock runs and no other program is kept out.
        sink.waitForRoom()
        update { schedule, now in
            lane.activity = .idle
            lane.portLevel = level
            job.isRunning = false
            conclude(job, verdict, on: lane, insertion: card.insertion, queue: schedule.queue(of: job), now)
        }
    }

    private func conclude(
        _ job: Job, _ verdict: RequestTap.Verdict, on lane: Lane, insertion: Int, queue: JobQueue?, _ now: Instant
    ) {
        switch (verdict, job.cancellation) {
        case (.finished(let outcome), _):
            if outcome.cameFromCard { job.confirmCard(on: lane.name) }
            return job.settle(outcome)
        case (_, let cancellation?):
            return job.settle(.failure(cancellation))
        case (.interrupted, nil):
            job.interrupt(at: insertion, knownWrongCards: queue?.foreign ?? [], now: now)
        case (.passedOver(let wrong), nil):
            job.rejected.insert(insertion)
            if case .foreign(let expected, _) = wrong, job.reader == nil {
                job.missingApplication = expected
                // A chain that skips its first step misses another application than the one that it queued for.
                if queue?.application == expected { queue?.foreign.insert(insertion) }
            } else if job.interruptedAt == nil {
                job.lastResort = wrong.rpcError
            }
        }
        queue?.requeue(job)
    }
}

extension Outcome {
    fileprivate var cameFromCard: Bool {
        guard case .failure(let error) = self else { return true }
        return error.kind != .wrongCard && !error.kind.hasOutcome
    }
}
