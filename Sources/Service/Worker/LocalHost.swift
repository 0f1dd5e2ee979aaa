import JSON
import JSONRPC
import Posix

/// A worker with its host in the same process, for the command line. Any number of threads may call it.
package final class LocalHost: Sendable {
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

    package let shutdown: Shutdown
    /// The server takes one message at a time.
    let worker: Monitor<Worker>
    private let inbox = Inbox()
    private let lastID = Monitor(0)

    package init(_ configuration: Configuration) {
        worker = Monitor(Worker(configuration, sink: inbox))
        shutdown = worker.read(\.shutdown)
    }

    package func declaration(of method: String) throws(RPCError) -> Declaration {
        try worker.withLock { worker throws(RPCError) in try worker.server.router.method(named: method).declaration }
    }

    /// Those that a request without a reader could mean. Empty if there is no pcscd.
    package var readersWithCards: [String] { (try? shutdown.readers.withCards()) ?? [] }

    /// Returns the request's id.
    package func send(_ method: String, _ params: JSON) -> JSON {
        let id = lastID.withLock { last in
            last += 1
            return JSON(last)
        }
        receive(["jsonrpc": "2.0", "id": id, "method": .string(method), "params": params])
        return id
    }

    /// Sends a notification, which gets no answer.
    package func notify(_ method: String, _ params: JSON) {
        receive(["jsonrpc": "2.0", "method": .string(method), "params": params])
    }

    /// The next message, or the next about the request with this id. Nil if none has come by the deadline.
    package func nextMessage(about id: JSON? = nil, by deadline: Instant? = nil) -> JSON? {
        func isWanted(_ message: JSON) -> Bool {
            id == nil || id == message["id"] ?? message["params"]?["id"] ?? message["params"]?["token"]
        }
        inbox.messages.wait(until: deadline) { $0.contains(where: isWanted) }
        return inbox.messages.withLock { messages in
            messages.firstIndex(where: isWanted).map { messages.remove(at: $0) }
        }
    }

    /// Returns the whole answer, with its `result` or its `error`. Once `isWanted` is false, the call is cancelled.
    package func call(
        _ method: String, _ params: JSON = [:], onNotification: (JSON) -> Void = { _ in },
        while isWanted: (() -> Bool)? = nil
    ) -> JSON {
        let id = send(method, params)
        while true {
            if let message = nextMessage(about: id, by: isWanted.map { _ in .now + .milliseconds(50) }) {
                if message["method"] == nil { return message }
                onNotification(message)
            } else if isWanted?() == false {
                notify("$/cancelRequest", ["id": id])
            }
        }
    }

    private func receive(_ message: JSON) { worker.withLock { $0.server.receive(message, size: 0) } }
}
