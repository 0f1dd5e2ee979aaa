import JSON
import JSONRPC
import LibCrypto
import Posix
import SmartCard

/// Runs every operation: it keeps the `Schedule` behind a lock, and carries its moves out on other threads.
///
/// Nothing blocks under that lock, so a stuck reader or a locked home holds up nothing but its own reader thread.
package final class Desk: Sendable {
    package let pins: PINPrompt
    private let schedule = Monitor(Schedule())
    private let alarm = Alarm()
    private let system: any ReaderSystem
    private let sink: any MessageSink
    private let settings: Settings

    /// What the command line chooses.
    package struct Settings: Sendable {
        /// For requests that name none.
        package var reader: String?
        /// Nil if a PIN that is needed must come with its request.
        package var pinMode: PINPrompt.Mode?
        package var isTracing = false

        package init() {}
    }

    init(system: any ReaderSystem, sink: any MessageSink, settings: Settings) {
        self.system = system
        self.sink = sink
        self.settings = settings
        pins = PINPrompt(mode: settings.pinMode)
    }

    func show(_ snapshot: ReaderSnapshot) {
        update { [system, isTracing = settings.isTracing] schedule, _ in
            schedule.show(snapshot) { reader in
                SerialThread {
                    // A worker that lacks it must end before it touches a card, and not between two commands.
                    awaitLibcrypto()
                    return ReaderPort(reader: reader, system: system, isTracing: isTracing)
                }
            }
        }
    }

    /// Queues a request. Throws at once if it needs a card and there is no reader for it.
    func submit(_ work: Work, _ options: WaitOptions, for call: Call) throws(RPCError) {
        if case .done(let result) = work.phase { return call.settle(.success(result)) }
        var reader: String?
        do {
            if work.needsCard { reader = try resolve(options.reader) }
        } catch {
            guard work.maySkipCard else { throw error }
            reader = options.reader ?? settings.reader
        }
        admit(work, reader: reader, timeout: options.timeout, for: call)
    }

    /// Runs work on the host for the worker's own ends. `receive` may run under any lock.
    ///
    /// Cancelling the call that is returned cancels the work.
    @discardableResult
    package func runOnHost<Value: Sendable>(
        _ work: @escaping () throws -> Value, then receive: @escaping @Sendable (Result<Value, RPCError>) -> Void
    ) throws(RPCError) -> Call {
        try runInBackground(on: nil, then: receive) { finish in .finish(on: .quick) { _ in finish(try work()) } }
    }

    /// As `runOnHost`, with the card on the reader of this whole name. It waits for its turn, and never for a card or a
    /// person. An observer of the readers may call it.
    @discardableResult
    package func run<Value: Sendable>(
        onCardIn reader: String, _ work: @escaping (Tap) throws -> Value,
        then receive: @escaping @Sendable (Result<Value, RPCError>) -> Void
    ) throws(RPCError) -> Call {
        try runInBackground(on: reader, then: receive) { finish in .tap { finish(try work($0)) } }
    }

    /// Phases can only end with JSON, so the typed value is handed over beside them.
    private func runInBackground<Value: Sendable>(
        on reader: String?, then receive: @escaping @Sendable (Result<Value, RPCError>) -> Void,
        _ phase: (_ finish: @escaping (Value) -> Phase) -> Phase
    ) throws(RPCError) -> Call {
        let value = Monitor<Value?>(nil)
        let call = try Call.local { outcome in
            receive(
                outcome.flatMap { _ in
                    value.read { $0 }.map(Result.success) ?? .failure(RPCError(.internal, "No result."))
                })
        }
        let first = phase { result in
            value.withLock { $0 = result }
            return .done([:])
        }
        var work = Work(first, needs: reader == nil ? [] : [.card(application: nil)]) { $0 }
        work.isBackground = true
        admit(work, reader: reader, timeout: .zero, for: call)
        return call
    }

    private func admit(_ work: Work, reader: String?, timeout: Duration, for call: Call) {
        update { schedule, now in
            let sequence = schedule.admit(
                work, at: work.phase.place ?? .card, reader: reader, timeout: timeout, call: call, now: now)
            call.onCancel { error in self.update { $0.cancel(sequence, with: error, now: $1) } }
        }
    }

    /// Lets go of held cards, once the requests before this one have had them.
    package func release(_ options: WaitOptions, resets: Bool, for call: Call) throws(RPCError) {
        let isNamed = options.reader != nil || (resets && settings.reader != nil)
        if resets { system.refresh() }
        submit(.release(resets: resets), reader: isNamed ? try resolve(options.reader) : nil, options, for: call)
    }

    /// Runs `work` on a reader's thread, with or without a card, once the requests before this one have had theirs.
    package func useReader(
        _ options: WaitOptions, isPersistent: Bool, for call: Call,
        _ work: @escaping @Sendable (ReaderHandle) throws -> JSON
    ) throws(RPCError) {
        let reader =
            if let named = try resolve(options.reader) { named } else { try schedule.read(\.snapshot).onlyReader() }
        submit(.reader(isPersistent: isPersistent, work), reader: reader, options, for: call)
    }

    private func submit(_ purpose: ReaderTask.Purpose, reader: String?, _ options: WaitOptions, for call: Call) {
        update { schedule, _ in
            let sequence = schedule.admit(purpose, reader: reader, timeout: options.timeout, call: call)
            call.onCancel { error in
                self.update { schedule, _ in schedule.cancelTask(sequence, of: call, with: error) }
            }
        }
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
            for thread in schedule.readerThreads { thread.hold = Hold() }
        }
        schedule.wait(until: deadline, for: \.isAtRest)
    }

    private func resolve(_ reader: String?) throws(RPCError) -> String? {
        system.refresh()
        return try schedule.read(\.snapshot).resolve(reader ?? settings.reader)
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
        case .tellHoldEnded(let thread, let end):
            sink.notify(Notifications.holdEnded((thread.name, end)))
        case .runOnHost(let job, let thread):
            guard case .host(let queue) = job.place else { preconditionFailure("only host work has a host thread") }
            thread.run { [runner = job.runner(asking: pins), own = thread.queue] in self.run(runner, of: queue, on: own)
            }
        case .open(let thread, let card):
            thread.run { self.open(card, on: $0) }
        case .runOnCard(let job, let thread, let card):
            thread.run { [runner = job.runner(asking: pins)] in self.run(runner, with: card, on: $0) }
        case .release(let thread, let level):
            thread.run { port in
                port.release(to: level)
                self.update { schedule, _ in schedule.didRelease(port.reader, to: level) }
            }
        case .runTask(let task, let thread):
            thread.run { [purpose = task.purpose, card = thread.card] port in
                let outcome = Result { try Self.run(purpose, with: card, on: port) }.mapError(RPCError.init(mapping:))
                self.update { schedule, _ in schedule.didRunTask(on: port.reader, outcome) }
            }
        }
    }

    private func open(_ card: Reader.Card, on port: ReaderPort) {
        var obstacle: ReaderPort.Obstacle?
        do { try port.open(card) } catch { obstacle = error }
        update { $0.didOpen(port.reader, obstacle: obstacle, now: $1) }
    }

    private static func run(_ task: ReaderTask.Purpose, with card: Reader.Card?, on port: ReaderPort) throws -> JSON {
        switch task {
        case .reader(_, let work):
            return try work(ReaderHandle(port: port))
        case .release(let resets):
            defer { port.release(to: .none) }
            if resets, let card { try port.resetIfThere(card) }
            return [:]
        }
    }

    private func run(_ runner: Runner, of queue: HostQueue, on thread: HostQueue) {
        let end = runner.run(on: queue)
        update { $0.didRun(on: thread, end, now: $1) }
        // A host that has stopped reading pauses this thread before it makes more output.
        sink.waitForRoom()
    }

    private func run(_ runner: Runner, with card: Reader.Card, on port: ReaderPort) {
        let reader = port.reader
        guard let link = port.link else { preconditionFailure("a job runs only in an open transaction") }
        let transaction = Tap.Transaction(
            link: link, reader: reader, card: card,
            confirm: { self.schedule.withLock { $0.thread(named: reader)?.job?.confirmCard(on: reader) } }, watch: wake)
        let report = runner.run(in: transaction)

        // The card is let go before the answer is sent, so that a host can hand it straight to another program.
        let level = schedule.withLock { $0.didTalk(on: reader, report, now: .now) }
        port.release(to: level)
        // A host that has stopped reading pauses the reader thread here, where no clock runs and no other program is kept out.
        sink.waitForRoom()
        update { $0.didRun(on: reader, report.end, keeping: level, now: $1) }
    }
}
