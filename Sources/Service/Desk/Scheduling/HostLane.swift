import JSONRPC
import Posix

/// Runs `vault.*` requests in order on a thread of their own: scrypt, the TPM and pinentry all block.
final class VaultQueue: Sendable {
    /// One request's turn.
    final class Turn: Sendable {
        let call: Call
        fileprivate let queue: VaultQueue
        /// Once true, the request has changed something and runs to its end.
        fileprivate let isCommitted = Monitor(false)

        fileprivate init(call: Call, queue: VaultQueue) {
            self.call = call
            self.queue = queue
        }

        /// Must precede a lasting change, so that `notDone` is never a lie.
        func commit() throws {
            try isCommitted.withLock { isCommitted in
                try checkCancellation()
                isCommitted = true
            }
        }

        /// Throws if the request has been cancelled, or if its host can no longer wait for a person.
        func checkAttended() throws {
            try checkCancellation()
            if queue.isUnattended.read({ $0 }) { throw RPCError.unattended }
        }

        /// A cancel has answered the call already, so what is thrown here goes no further.
        private func checkCancellation() throws { if call.isSettled { throw RPCError(.cancelled, "Cancelled.") } }
    }

    private let thread = SerialThread()
    private let isUnattended = Monitor(false)
    private let running = Monitor(0)
    private let sink: any MessageSink

    init(sink: any MessageSink) { self.sink = sink }

    func stopPrompting() { isUnattended.withLock { $0 = true } }

    /// A cancelled request may still be closing its pinentry, or freeing its slot in the TPM.
    func waitUntilIdle(by deadline: Instant) { running.wait(until: deadline) { $0 == 0 } }

    /// `prepare` checks the params at once, and returns the work.
    func method(_ declaration: Declaration, _ prepare: @escaping (Arguments) throws -> (Turn) throws -> JSON) -> Method
    {
        var declaration = declaration
        declaration.errors += [.cancelled, .busy]
        return Method(
            declaration,
            .deferred { [self] arguments, call in
                // From here on only the vault's thread touches the work.
                nonisolated(unsafe) let work = try prepare(arguments)
                let turn = Turn(call: call, queue: self)
                call.onCancel { error in
                    turn.isCommitted.read { if !$0 { call.settle(.failure(error)) } }
                }
                thread.run { [self] in
                    guard !call.isSettled else { return }
                    running.withLock { $0 += 1 }
                    call.settle(Result { try work(turn) }.mapError(RPCError.init(mapping:)))
                    running.withLock { $0 -= 1 }
                    sink.waitForRoom()
                }
            })
    }
}
