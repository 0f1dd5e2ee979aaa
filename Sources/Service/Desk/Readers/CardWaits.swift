import JSON
import JSONRPC
import Posix
import SmartCard

/// What `card.wait` can wait for.
package enum CardEvent: String, CaseIterable, Sendable {
    case present
    case absent
    case next
}

/// Requests that only watch for a card to come or go. They touch no card, so they queue behind nothing.
final class CardWaits: Sendable {
    private struct Wait {
        let event: CardEvent
        let reader: String?
        /// The watched readers when the wait began.
        let start: [Reader]
        let deadline: Instant
        let call: Call
        let encode: @Sendable (Reader) -> JSON

        /// The reader on which the event has happened.
        func match(in readers: [Reader]) -> Reader? {
            let watched = readers.filter { (reader ?? $0.name) == $0.name }
            switch event {
            case .present:
                return watched.first { $0.card != nil }
            case .next:
                return watched.first { $0.card != nil && !start.contains($0) }
            case .absent:
                // Readers that were empty all along do not count, unless all were.
                let occupied = start.filter { $0.card != nil }
                let emptied = occupied.isEmpty ? start.first : occupied.first { !watched.contains($0) }
                return emptied.map { Reader(name: $0.name, occupant: nil) }
            }
        }
    }

    private struct State {
        var snapshot = ReaderSnapshot.success([])
        var waits: [Int: Wait] = [:]
        var arrivals = 0
    }

    private let state = Monitor(State())
    private let alarm = Alarm()

    func show(_ snapshot: ReaderSnapshot) {
        state.withLock { $0.snapshot = snapshot }
        reviewAll()
    }

    func add(
        _ event: CardEvent, on wanted: String?, timeout: Duration, for call: Call,
        encode: @escaping @Sendable (Reader) -> JSON
    ) throws(RPCError) {
        try state.withLock { state throws(RPCError) in
            let reader = try state.snapshot.resolve(wanted)
            let start = ((try? state.snapshot.get()) ?? []).filter { (reader ?? $0.name) == $0.name }
            let wait = Wait(
                event: event, reader: reader, start: start, deadline: .now + timeout, call: call, encode: encode
            )
            if let outcome = outcome(of: wait, in: state.snapshot) { return call.settle(outcome) }

            state.arrivals += 1
            state.waits[state.arrivals] = wait
            call.onCancel { [arrival = state.arrivals] error in
                self.state.withLock { $0.waits[arrival] = nil }
                call.settle(.failure(error))
            }
            if event != .absent {
                call.notify(Notifications.tapRequested(.init(id: call.id, reason: .noCard, reader: reader)))
            }
        }
    }

    func cancelAll(with error: RPCError) { settle { _, _ in .failure(error) } }

    @Sendable private func reviewAll() {
        settle { wait, snapshot in
            let outcome = outcome(of: wait, in: snapshot)
            if case .success = outcome, wait.event != .absent, let reader = try? wait.match(in: snapshot.get()) {
                wait.call.notify(Notifications.tapped((wait.call.id, reader.name)))
            }
            return outcome
        }
    }

    private func settle(where outcome: (Wait, ReaderSnapshot) -> Outcome?) {
        state.withLock { state in
            for (arrival, wait) in state.waits.sorted(by: { $0.key < $1.key }) {
                guard let outcome = outcome(wait, state.snapshot) else { continue }
                state.waits[arrival] = nil
                wait.call.settle(outcome)
            }
        }
    }

    /// Nil if the wait goes on, in which case the alarm is set for it.
    private func outcome(of wait: Wait, in snapshot: ReaderSnapshot) -> Outcome? {
        if let reader = try? wait.match(in: snapshot.get()) { return .success(wait.encode(reader)) }
        do { _ = try snapshot.resolve(wait.reader) } catch { return .failure(error) }
        guard wait.deadline > .now else {
            let problem = wait.event == .absent ? "The card did not leave in time." : "No card came in time."
            return .failure(
                RPCError(
                    .timeout, "\(problem) Raise timeoutMs to wait longer.",
                    wait.event == .absent ? [:] : ["reason": "noCard"]))
        }
        alarm.ring(noLaterThan: wait.deadline, reviewAll)
        return nil
    }
}
