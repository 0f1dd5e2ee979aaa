import JSON
import Posix
import Simulator
import SmartCard

@testable import Desk
@testable import JSONRPC
@testable import Worker

/// A `Schedule` with a clock that only the test moves, and no threads: the test says how each move ends.
final class FakeDesk {
    var schedule = Schedule()
    private(set) var now = Instant.now
    /// When the schedule has asked to be woken.
    private(set) var alarm: Instant?
    private let inbox = LocalHost.Inbox()
    private var moves: [String] = []
    private var insertions = 0
    private var readers: [Reader]

    init(readers names: String...) {
        readers = names.map { Reader(name: $0, occupant: nil) }
        showReaders()
    }

    /// The moves, and then the messages to the host, since the last look.
    func happenings() -> [String] {
        let messages = inbox.messages.withLock { messages in
            defer { messages = [] }
            return messages
        }
        defer { moves = [] }
        return moves + messages.map(Self.describe)
    }

    func pass(seconds: Double) {
        now = now + .seconds(seconds)
        advance()
    }

    func tap(_ reader: String, atr: ATR = .simulated) {
        insertions += 1
        put(Reader.Card(atr: atr, insertion: insertions), on: reader)
    }

    func lift(_ reader: String) { put(nil, on: reader) }

    /// Its id is its sequence number, from 1.
    func request(
        _ needs: Operation.Needs = .card(application: "A"), at place: Place = .card, on reader: String? = nil,
        seconds: Int = 60
    ) {
        let work = Work(.done([:]), needs: [needs]) { $0 }
        _ = schedule.admit(work, at: place, reader: reader, timeout: .seconds(seconds), call: nextCall(), now: now)
        advance()
    }

    func release() {
        _ = schedule.admit(.release(resets: false), reader: nil, timeout: .seconds(60), call: nextCall())
        advance()
    }

    func cancel(_ id: Int) {
        schedule.cancel(id, with: RPCError(.cancelled, ""), now: now)
        advance()
    }

    func opened(_ reader: String, obstacle: ReaderPort.Obstacle? = nil) {
        schedule.didOpen(reader, obstacle: obstacle, now: now)
        advance()
    }

    func ranTask(on reader: String) {
        schedule.didRunTask(on: reader, .success([:]))
        advance()
    }

    func ran(on reader: String, _ end: Runner.TurnEnd = .answered(.success([:])), hold: [Hold.Change] = []) {
        var report = Runner.CardReport(end: end, holdChanges: hold)
        if case .interrupted = end { report.hasLostCard = true }
        let level = schedule.didTalk(on: reader, report, now: now)
        schedule.didRun(on: reader, end, keeping: level, now: now)
        advance()
    }

    func ran(on queue: HostQueue, _ end: Runner.TurnEnd = .answered(.success([:]))) {
        schedule.didRun(on: queue, end, now: now)
        advance()
    }

    /// Plays the thread that runs a request.
    func status(of id: Int, _ change: (inout RequestStatus) throws -> Void) rethrows {
        try schedule.job(numbered: id)?.runner(asking: PINPrompt(mode: nil)).status.withLock(change)
        advance()
    }

    private func nextCall() -> Call {
        Call(reply: .single(id: JSON(schedule.arrivals + 1)), in: PendingCalls(answeringIn: inbox), arrival: 0, size: 0)
    }

    private func put(_ card: Reader.Card?, on name: String) {
        readers = readers.map { $0.name == name ? Reader(name: name, occupant: card) : $0 }
        showReaders()
    }

    private func showReaders() {
        schedule.show(.success(readers)) { _ in
            SerialThread { ReaderPort(reader: "", system: VirtualReaders(), isTracing: false) }
        }
        advance()
    }

    private func advance() {
        let (made, next) = schedule.advance(now)
        alarm = next
        for move in made {
            switch move {
            case .open(let thread, _): moves.append("open \(thread.name)")
            case .release(let thread, _): moves.append("release \(thread.name)")
            case .runTask(let task, let thread): moves.append("task \(task.sequence) on \(thread.name)")
            case .runOnCard(let job, let thread, _): start(job, "on \(thread.name)")
            case .tellHoldEnded(let thread, let end): moves.append("\(thread.name) \(end)")
            case .runOnHost(let job, _): start(job, "on host")
            }
        }
    }

    private func start(_ job: Job, _ place: String) {
        _ = job.runner(asking: PINPrompt(mode: nil))
        moves.append("run \(job.sequence) \(place)")
    }

    private static func describe(_ message: JSON) -> String {
        if let params = message["params"] {
            return "\(params["id"]?.text ?? "") \(params["reason"]?.string ?? "tapped")"
        }
        let error = message["error"]?["data"]
        let words = [message["id"]?.text, error?["kind"]?.string ?? "done", error?["outcome"]?.string]
        return words.compactMap { $0 }.joined(separator: " ")
    }
}

extension ApplicationName: ExpressibleByStringLiteral {
    /// So that a test can write "A".
    public convenience init(stringLiteral name: String) { self.init(name, card: name) }
}
