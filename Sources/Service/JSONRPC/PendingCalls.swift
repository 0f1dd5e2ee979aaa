import JSON
import Posix

/// The calls that have not been answered yet.
final class PendingCalls: Sendable {
    private struct State {
        /// By the spelling of their id.
        var calls: [String: Call] = [:]
        /// Nothing stops a host from using an id twice. Those that found theirs taken, by id and then by arrival.
        var namesakes: [String: [Int: Call]] = [:]
        var arrivals = 0
        var count = 0
        var bytes = 0
        var closure: RPCError?
    }

    let sink: any MessageSink
    private let state = Monitor(State())

    init(answeringIn sink: any MessageSink) { self.sink = sink }

    /// The error for every new request, once the worker is stopping.
    var closure: RPCError? { state.read(\.closure) }

    func close(with error: RPCError) { state.withLock { $0.closure = error } }

    func add(reply: Reply, size: Int, overtakes: Bool = false) throws(RPCError) -> Call {
        let key = (reply.id ?? .null).text
        return try state.withLock { state throws(RPCError) in
            guard state.count < Limits.pendingRequests, state.bytes + size <= Limits.pendingBytes else {
                throw RPCError(
                    .busy, "Too many requests are pending. Wait for some answers, then send this one again.")
            }
            let arrival = state.arrivals
            let call = Call(reply: reply, in: self, arrival: arrival, size: size, overtakes: overtakes)
            if state.calls[key] == nil {
                state.calls[key] = call
            } else {
                state.namesakes[key, default: [:]][arrival] = call
            }
            state.arrivals = arrival + 1
            state.count = state.count + 1
            state.bytes = state.bytes + size
            return call
        }
    }

    /// Cancels the calls with this id, or all of them.
    func cancel(_ id: JSON?, with error: RPCError) {
        let calls = state.read { state in
            guard let key = id?.text else { return state.calls.values + state.namesakes.values.flatMap(\.values) }
            return [state.calls[key]].compactMap { $0 } + (state.namesakes[key] ?? [:]).values
        }
        // Latest first, so that cancelling one does not start the one queued behind it.
        for call in calls.sorted(by: { $0.arrival > $1.arrival }) { call.cancel(with: error) }
    }

    @discardableResult
    func waitUntilEmpty(by deadline: Instant?) -> Bool { state.wait(until: deadline) { $0.count == 0 } }

    func remove(_ call: Call) {
        let key = call.id.text
        state.withLock { state in
            if state.calls[key] === call {
                state.calls[key] = nil
            } else {
                state.namesakes[key]?[call.arrival] = nil
                if state.namesakes[key]?.isEmpty == true { state.namesakes[key] = nil }
            }
            state.count = state.count - 1
            state.bytes = state.bytes - call.size
        }
    }
}
