import JSONRPC
import Posix
import Simulator
import Worker

/// A worker in this process, so that its virtual cards can outlive it and be looked into.
final class InProcessHost {
    private final class Inbox: MessageSink {
        let messages = Monitor<[JSON]>([])

        func send(_ write: (inout [UInt8]) -> Void) {
            var bytes: [UInt8] = []
            write(&bytes)
            messages.withLock { $0.append((try? JSON(parsing: bytes[...])) ?? .null) }
        }

        func flush() {}
        func waitForRoom() {}
    }

    struct Silence: Error {}

    private let inbox = Inbox()
    private let worker: Worker
    private var lastID = 0

    init(home: String, reader: VirtualReader) throws {
        var configuration = Configuration()
        (configuration.simulation, configuration.homePath) = (.empty, home)
        worker = try Worker(configuration, sink: inbox, virtualReader: reader)
    }

    var unreadMessages: [JSON] { inbox.messages.read { $0 } }

    func send(_ method: String, _ params: JSON) -> JSON {
        lastID += 1
        worker.server.receive(
            ["jsonrpc": "2.0", "id": JSON(lastID), "method": .string(method), "params": params], size: 0)
        return JSON(lastID)
    }

    func cancel(_ id: JSON) {
        worker.server.receive(["jsonrpc": "2.0", "method": "$/cancelRequest", "params": ["id": id]], size: 0)
    }

    func nextMessage() throws -> JSON {
        guard inbox.messages.wait(until: .now + .seconds(60), for: { !$0.isEmpty }) else { throw Silence() }
        return inbox.messages.withLock { $0.removeFirst() }
    }

    func stop() { worker.shutdown.abort(by: .now + .seconds(60)) }
}
