import JSONRPC
import Posix
import SmartCard

/// Knows the readers, and tells a subscribed host how they change.
final class ReaderEvents: Sendable {
    private let state = Monitor((snapshot: ReaderSnapshot.success([]), isSubscribed: false))
    private let sink: any MessageSink

    init(sink: any MessageSink) { self.sink = sink }

    var snapshot: ReaderSnapshot { state.read(\.snapshot) }

    func show(_ snapshot: ReaderSnapshot) {
        state.withLock { state in
            if state.isSubscribed { announce(from: state.snapshot, to: snapshot) }
            state.snapshot = snapshot
        }
    }

    /// Answers the call, then announces the present state as if it had just come about.
    func subscribe(_ call: Call) {
        state.withLock { state in
            call.settle(.success([:]))
            announce(from: .success([]), to: state.snapshot)
            state.isSubscribed = true
        }
    }

    func unsubscribe() { state.withLock { $0.isSubscribed = false } }

    private func announce(from earlier: ReaderSnapshot, to later: ReaderSnapshot) {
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
            if let card = reader.card { sink.notify(Notifications.cardInserted((reader.name, card.atr))) }
        }
    }
}
