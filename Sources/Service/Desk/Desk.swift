import JSONRPC
import Posix
import SmartCard

/// Runs every operation: it keeps the `Schedule` behind a lock, and carries its moves out on other threads.
///
/// Nothing blocks under that lock, so a stuck reader or a locked home holds up nothing but its own lane.
package final class Desk: Sendable {
    package let pins: PINPrompt
    private let schedule = Monitor(Schedule())
    private let alarm = Alarm()
    private let system: any ReaderSystem
    private let sink: any MessageSink
    private let isTracing: Bool

    init(system: any ReaderSystem, sink: any MessageSink, askingForPINs mode: PINPrompt.Mode?, isTracing: Bool) {
        self.system = system
        self.sink = sink
        self.isTracing = isTracing
        pins = PINPrompt(mode: mode)
    }

    func show(_ snapshot: ReaderSnapshot) {
        update { [system, isTracing] schedule, _ in
            schedule.show(snapshot) { reader in
                SerialThread { CardPort(reader: reader, system: system, isTracing: isTracing) }
            }
        }
    }

    /// Queues a request. Throws at once if it needs a card and there is no reader for it.
    func submit(_ work: Work, _ options: WaitOptions, for call: Call) throws(RPCError) {
        if case .done(let result) = work.phase { return call.settle(.success(result)) }
        let reader = work.needsCard ? try resolve(options.reader) : nil
        update { schedule, now in
            let sequence = schedule.admit(
                work, at: work.phase.place ?? .card, reader: reader, timeout: options.timeout, call: call, now: now)
            call.onCancel { error in self.update { $0.cancel(sequence, with: error, now: $1) } }
        }
    }

    /// Lets go of held cards, once the requests before this one have had them.
    package func release(reader wanted: String?, for call: Call) throws(RPCError) {
        let reader = wanted == nil ? nil : try resolve(wanted)
        call.onCancel { call.settle(.failure($0)) }
        update { schedule, _ in schedule.admitRelease(of: reader, for: call) }
    }

    /// From now on a request that would wait for a person is cancelled.
    func stopPrompting() {
        pins.stopPrompting()
        update { schedule, _ in schedule.isUnattended = true }
    }

    /// Ends all transactions, and waits for cancelled work to close its pinentry or free its slot in the TPM.
    ///
    /// pcscd resets the card of a program that exits inside a transaction, which other programs would notice.
    package func close(by deadline: Instant) {
        update { schedule, _ in
            for lane in schedule.lanes { lane.grip = Grip() }
        }
        schedule.wait(until: deadline, for: \.isAtRest)
    }

    private func resolve(_ reader: String?) throws(RPCError) -> String? {
        system.refresh()
        return try schedule.read(\.snapshot).resolve(reader)
    }

    private func update(_ change: (inout Schedule, _ now: Instant) -> Void) {
        schedule.withLock { schedule in
            let now = Instant.now
            change(&schedule, now)
            let (moves, next) = schedule.advance(now)
            for move in moves { begin(move) }
            if let next { wake(by: next) }
        }
    }

    private func wake(by deadline: Instant) { alarm.ring(noLaterThan: deadline) { self.update { _, _ in } } }

    // MARK: Moves

    private func begin(_ move: Schedule.Move) {
        switch move {
        case .runOnHost(let job, let lane):
            lane.thread.run { [runner = job.runner(asking: pins), queue = lane.queue] in self.run(runner, on: queue) }
        case .open(let lane):
            lane.thread.run { self.open($0) }
        case .runOnCard(let job, let lane, let card):
            lane.thread.run { [runner = job.runner(asking: pins)] in self.run(runner, with: card, on: $0) }
        case .loosen(let lane, let level):
            lane.thread.run { port in
                port.loosen(to: level)
                self.update { schedule, _ in schedule.didLoosen(port.reader, to: level) }
            }
        case .acknowledge(let call, let lane?):
            lane.thread.run { _ in call.settle(.success([:])) }
        case .acknowledge(let call, nil):
            call.settle(.success([:]))
        }
    }

    private func open(_ port: CardPort) {
        var failure: ReaderError?
        do { try port.open() } catch { failure = error }
        update { $0.didOpen(port.reader, failure: failure, now: $1) }
    }

    private func run(_ runner: Runner, on queue: HostQueue) {
        let verdict = runner.run(on: queue)
        update { $0.didRun(on: queue, verdict, now: $1) }
        // A host that has stopped reading pauses this thread before it makes more output.
        sink.waitForRoom()
    }

    private func run(_ runner: Runner, with card: Reader.Card, on port: CardPort) {
        let reader = port.reader
        let transaction = Conversation.Transaction(
            port: port, card: card,
            confirm: { self.schedule.withLock { $0.lane(named: reader)?.job?.confirmCard(on: reader) } }, watch: wake)
        let report = runner.run(in: transaction)

        // The card is let go before the answer is sent, so that a host can hand it straight to another program.
        let level = schedule.withLock { $0.didTalk(on: reader, report, now: .now) }
        port.loosen(to: level)
        // A host that has stopped reading pauses the lane here, where no clock runs and no other program is kept out.
        sink.waitForRoom()
        update { $0.didRun(on: reader, report.verdict, keeping: level, now: $1) }
    }
}
