import JSON
import Posix

/// Turns messages into calls of methods, and their outcomes into messages.
///
/// One thread feeds it, so requests start in the order of their arrival.
package final class Server {
    /// Cancels and awaits the server's calls, from any thread.
    package struct Control: Sendable {
        let pending: PendingCalls

        package func waitUntilIdle() { pending.waitUntilEmpty(by: nil) }

        /// Refuses all further requests, cancels the pending ones, and waits for their answers as long as it may.
        package func stop(because reason: String, by deadline: Instant) {
            let error = RPCError(.cancelled, reason)
            pending.close(with: error)
            // A request that was just starting could not be cancelled yet, so this is repeated.
            repeat {
                pending.cancel(nil, with: error)
            } while !pending.waitUntilEmpty(by: min(deadline, .now + .milliseconds(50))) && .now < deadline
        }
    }

    package let control: Control
    package let router: Router
    private let sink: any MessageSink

    /// Adds `$/cancelRequest` to the router's methods.
    package init(router: Router, sink: any MessageSink) {
        self.router = router
        self.sink = sink
        control = Control(pending: PendingCalls(answeringIn: sink))
        router.add("$/") { [pending = control.pending] in [Self.cancelRequest(in: pending)] }
    }

    /// Quick answers are only queued, so that many can share a write: flush the sink before waiting for more input.
    package func receive(_ bytes: ArraySlice<UInt8>) {
        do {
            receive(try JSON(parsing: bytes), size: bytes.count)
        } catch {
            refuse(RPCError(error, in: bytes))
        }
    }

    package func receive(_ message: JSON, size: Int) {
        guard let messages = message.array else {
            let request = Result { () throws(Request.Invalid) in try Request(message, size: size) }
            return start(request, reply: request.replyID.map(Reply.single) ?? .none, size: size)
        }
        guard (1...Limits.batchRequests).contains(messages.count) else {
            return refuse(RPCError(.invalidRequest, "A batch holds 1 to \(Limits.batchRequests) requests."))
        }
        let requests = messages.map { message in
            Result { () throws(Request.Invalid) in try Request(message, size: size) }
        }
        let batch = Batch(answers: requests.count { $0.replyID != nil })
        var place = 0
        for request in requests {
            let reply = request.replyID.map { Reply.batched(id: $0, in: batch, place: place) }
            if reply != nil { place += 1 }
            start(request, reply: reply ?? .none, size: size / requests.count)
        }
    }

    func refuse(_ error: RPCError) { Reply.single(id: .null).send(.failure(error), to: sink) }

    private func start(_ request: Result<Request, Request.Invalid>, reply: Reply, size: Int) {
        do {
            let request = try request.mapError(\.error).get()
            if let refusal = control.pending.closure ?? reply.refusal { throw refusal }
            let method = try router.method(named: request.method)
            let arguments = try method.declaration.arguments(from: request.params)
            switch method.handler {
            case .immediate(let answer):
                reply.send(.success(try answer(arguments)), to: sink)
            case .deferred(let begin):
                let call = try control.pending.add(reply: reply, size: size, overtakes: request.overtakes)
                do { try begin(arguments, call) } catch { call.settle(.failure(RPCError(mapping: error))) }
            }
        } catch {
            reply.send(.failure(RPCError(mapping: error)), to: sink)
        }
    }

    private static func cancelRequest(in pending: PendingCalls) -> Method {
        let id = Param("id", .requestID, "The id of the request to cancel.", example: 1)
        return Method(
            "$/cancelRequest", "Cancels a pending request, which then ends with `cancelled` or with its result.",
            params: id, returns: .nothing
        ) { id in pending.cancel(id, with: RPCError(.cancelled, "The host cancelled the request.")) }
    }
}

extension Result<Request, Request.Invalid> {
    /// Nil if no answer is due.
    fileprivate var replyID: JSON? {
        switch self {
        case .success(let request): request.id
        case .failure(let invalid): invalid.id
        }
    }
}
