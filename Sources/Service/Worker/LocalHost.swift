import JSON
import JSONRPC
import Posix

/// A worker with its host in the same process, for the command line. One thread uses it.
package final class LocalHost {
    final class Inbox: MessageSink {
        let messages = Monitor<[JSON]>([])

        func send(_ write: (inout [UInt8]) -> Void) {
            var bytes: [UInt8] = []
            write(&bytes)
            messages.withLock { $0.append((try? JSON(parsing: bytes[...])) ?? .null) }
        }

        func flush() {}
        func waitForRoom() {}
    }

    let worker: Worker
    private let inbox = Inbox()
    private var lastID = 0

    package init(_ configuration: Configuration) { worker = Worker(configuration, sink: inbox) }

    package var shutdown: Shutdown { worker.shutdown }

    package func declaration(of method: String) throws(RPCError) -> Declaration {
        try worker.server.router.method(named: method).declaration
    }

    /// Returns the request's id.
    package func send(_ method: String, _ params: JSON) -> JSON {
        lastID += 1
        worker.server.receive(
            ["jsonrpc": "2.0", "id": JSON(lastID), "method": .string(method), "params": params], size: 0)
        return JSON(lastID)
    }

    /// Sends a notification, which gets no answer.
    package func notify(_ method: String, _ params: JSON) {
        worker.server.receive(["jsonrpc": "2.0", "method": .string(method), "params": params], size: 0)
    }

    /// Nil if none has come by the deadline.
    package func nextMessage(by deadline: Instant? = nil) -> JSON? {
        inbox.messages.wait(until: deadline) { !$0.isEmpty }
        return inbox.messages.withLock { $0.isEmpty ? nil : $0.removeFirst() }
    }

    /// Returns the whole answer, with its `result` or its `error`.
    package func call(_ method: String, _ params: JSON = [:], onNotification: (JSON) -> Void = { _ in }) -> JSON {
        let id = send(method, params)
        while let message = nextMessage() {
            if message["id"] == id { return message }
            onNotification(message)
        }
        return .null
    }
}
