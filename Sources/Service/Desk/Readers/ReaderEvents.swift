import JSONRPC
import Posix
import SmartCard

/// Knows the readers, and tells a subscribed host how they change.
final class ReaderEvents: Sendable {
    private struct State {
        var snapshot = ReaderSnapshot.success([])
        var isSubscribed = false
        var scans: Scans?
    }

    private let state = Monitor(State())
    private let sink: any MessageSink

    init(sink: any MessageSink) { self.sink = sink }

    var snapshot: ReaderSnapshot { state.read(\.snapshot) }

    func show(_ snapshot: ReaderSnapshot) {
        state.withLock { state in
            if state.isSubscribed { announce(from: state.snapshot, to: snapshot, scans: state.scans) }
            state.snapshot = snapshot
        }
    }

    /// Answers the call, then announces the present state as if it had just come about.
    func subscribe(_ call: Call, scans: Scans?) {
        state.withLock { state in
            state.scans?.stop()
            call.settle(.success([:]))
            announce(from: .success([]), to: state.snapshot, scans: scans)
            state = State(snapshot: state.snapshot, isSubscribed: true, scans: scans)
        }
    }

    func unsubscribe() {
        state.withLock { state in
            state.scans?.stop()
            state = State(snapshot: state.snapshot)
        }
    }

    private func announce(from earlier: ReaderSnapshot, to later: ReaderSnapshot, scans: Scans?) {
        let old = (try? earlier.get()) ?? []
        let new = (try? later.get()) ?? []
        for reader in old where !new.contains(reader) {
            if reader.card != nil { sink.notify(Notifications.cardRemoved(reader.name)) }
            if !new.contains(where: { $0.name == reader.name }) {
                sink.notify(Notifications.readerRemoved(reader.name))
            }
        }
        for reader in new where !old.contains(reader) {
            if !old.contains(where: { $0.name == reader.name }) { sink.notify(Notifications.readerAdded(reader.name)) }
            guard let card = reader.card else { continue }
            sink.notify(Notifications.cardInserted((reader.name, card.atr)))
            scans?.scan(card, on: reader.name)
        }
    }
}
