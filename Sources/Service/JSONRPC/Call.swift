import JSON
import Posix

/// A request that is answered later: a promise, settled exactly once, from any thread.
package final class Call: Sendable {
    private struct State {
        var isSettled = false
        var onCancel: (@Sendable (RPCError) -> Void)?
    }

    private let state = Monitor(State())
    private let reply: Reply
    private let pending: PendingCalls
    /// How many calls came before it, and the size of its request.
    let arrival: Int
    let size: Int
    /// Whether the host needs its answer to give a PIN, so that it must not queue behind the request that asks for that.
    package let overtakes: Bool

    init(
        reply: Reply, in pending: PendingCalls, arrival: Int, size: Int, overtakes: Bool = false
    ) {
        self.overtakes = overtakes
        self.reply = reply
        self.pending = pending
        self.arrival = arrival
        self.size = size
    }

    /// A call that the worker makes itself. Its notifications go nowhere, and `receive` may run under any lock.
    package static func local(_ receive: @escaping @Sendable (Outcome) -> Void) throws(RPCError) -> Call {
        try PendingCalls(answeringIn: Nowhere()).add(reply: .local(receive), size: 0)
    }

    private var sink: any MessageSink { pending.sink }

    /// The request's id; null if it came as a notification.
    package var id: JSON { reply.id ?? .null }

    package var isSettled: Bool { state.read(\.isSettled) }

    /// Why it must not start after all, now that its turn has come.
    package var refusal: RPCError? { reply.refusal }

    /// Whether the host has a backlog to read, so that a progress report is not worth sending.
    package var isHostBehind: Bool { sink.isBehind }

    /// The first outcome counts. Later ones are dropped.
    package func settle(_ outcome: Outcome) {
        let isFirst = state.withLock { state in
            guard !state.isSettled else { return false }
            state = State(isSettled: true)
            reply.send(outcome, to: sink)
            return true
        }
        guard isFirst else { return }
        sink.flush()
        pending.remove(self)
    }

    /// Sends a notification about this request, unless it has been answered.
    package func notify(_ notification: Notification) {
        state.read { if !$0.isSettled { sink.notify(notification) } }
    }

    /// The handler must see to it that the call is settled, with the error that it is given or with a result.
    package func onCancel(_ handler: @escaping @Sendable (RPCError) -> Void) {
        state.withLock { if !$0.isSettled { $0.onCancel = handler } }
    }

    package func cancel(with error: RPCError) {
        state.read(\.onCancel)?(error)
    }
}

private final class Nowhere: MessageSink {
    func send(_ write: (inout [UInt8]) -> Void) {}
    func flush() {}
    func waitForRoom() {}
}
