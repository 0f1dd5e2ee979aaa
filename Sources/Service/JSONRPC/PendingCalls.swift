import JSON
import Posix

/// The calls that have not been answered yet.
final class PendingCalls: Sendable {
    private struct State {
        /// By the spelling of their id, then by arrival: nothing stops a host from using an id twice.
        var calls: [String: [Int: Call]] = [:]
        var arrivals = 0
        var count = 0
        var bytes = 0
        var closure: RPCError?
    }

    private let state = Monitor(State())

    /// The error for every new request, once the worker is stopping.
    var closure: RPCError? { state.read(\.closure) }

    func close(with error: RPCError) { state.withLock { $0.closure = error } }

    func add(reply: Reply, size: Int, sink: any MessageSink) throws(RPCError) -> Call {
        let key = reply.id?.text ?? ""
        return try state.withLock { state throws(RPCError) in
            guard state.count < Limits.pendingRequests, state.bytes + size <= Limits.pendingBytes else {
                throw RPCError(
                    .busy, "Too many requests are pending. Wait for some answers, then send this one again.")
            }
            let arrival = state.arrivals
            let call = Call(reply: reply, sink: sink) { self.remove(key, arrival: arrival, size: size) }
            state.calls[key, default: [:]][arrival] = call
            state.arrivals = arrival + 1
            state.count = state.count + 1
            state.bytes = state.bytes + size
            return call
        }
    }

    /// Cancels the calls with this id, or all of them.
    func cancel(_ id: JSON?, with error: RPCError) {
        let calls = state.read { state in
            id.map { Array(state.calls[$0.text] ?? [:]) } ?? state.calls.values.flatMap { $0 }
        }
        // Latest first, so that cancelling one does not start the one queued behind it.
        for (_, call) in calls.sorted(by: { $0.key > $1.key }) { call.cancel(with: error) }
    }

    @discardableResult
    func waitUntilEmpty(by deadline: Instant?) -> Bool { state.wait(until: deadline) { $0.count == 0 } }

    private func remove(_ key: String, arrival: Int, size: Int) {
        state.withLock { state in
            state.calls[key]?[arrival] = nil
            if state.calls[key]?.isEmpty == true { state.calls[key] = nil }
            state.count = state.count - 1
            state.bytes = state.bytes - size
        }
    }
}
