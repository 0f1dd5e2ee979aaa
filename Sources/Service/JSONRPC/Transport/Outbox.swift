import Posix

/// Where whole messages go. Sending never blocks, so it is safe under any lock and with a card in hand.
package protocol MessageSink: AnyObject, Sendable {
    /// Queues the message that `write` appends to its argument.
    func send(_ write: (inout [UInt8]) -> Void)

    /// Starts what is queued on its way.
    func flush()

    /// Whether the host is far behind with its reading.
    var isBehind: Bool { get }

    /// Blocks while it is. Whoever is about to make more output calls it.
    func waitForRoom()
}

extension MessageSink {
    package var isBehind: Bool { false }
}

/// The one writer of a descriptor.
package final class Outbox: MessageSink {
    private struct State {
        var framing = Framing.lines
        var queued: [UInt8] = []
        /// How many bytes the writer thread has taken and not yet written.
        var inFlight = 0
        var hasWriter = false
        var failure: SystemError?
    }

    /// Enough for a host that writes a hundred thousand small requests before it reads any reply.
    private static let backlogLimit = 8 << 20

    private let state = Monitor(State())
    private let writer = SerialThread()
    private let output: Descriptor
    private let onFailure: @Sendable (SystemError) -> Void

    /// `onFailure` is called once, on a thread that holds no lock.
    package init(_ output: Descriptor, onFailure: @escaping @Sendable (SystemError) -> Void) {
        self.output = output
        self.onFailure = onFailure
    }

    package func use(_ framing: Framing) { state.withLock { $0.framing = framing } }

    package func send(_ write: (inout [UInt8]) -> Void) {
        state.withLock { state in
            guard state.failure == nil else { return }
            let start = state.queued.count
            write(&state.queued)
            switch state.framing {
            case .lines:
                state.queued.append(0x0A)
            case .headers:
                state.queued.insert(contentsOf: "Content-Length: \(state.queued.count - start)\r\n\r\n".utf8, at: start)
            }
        }
    }

    package func flush() {
        state.withLock { state in
            guard !state.hasWriter, !state.queued.isEmpty else { return }
            // Most replies are small and the pipe has room, which spares them the hop to the writer thread.
            if state.queued.count <= Descriptor.atomicWriteSize, output.isWritable,
                (try? output.write(state.queued)) != nil
            {
                state.queued = []
            } else {
                state.hasWriter = true
                writer.run { self.drain() }
            }
        }
    }

    package var isBehind: Bool { state.read { $0.queued.count + $0.inFlight > Self.backlogLimit } }

    package func waitForRoom() {
        guard isBehind else { return }
        flush()
        state.wait { $0.queued.count + $0.inFlight <= Self.backlogLimit }
    }

    /// Returns once everything is written, or with the reason why it cannot be.
    @discardableResult
    package func finish(by deadline: Instant? = nil) -> SystemError? {
        flush()
        state.wait(until: deadline) { !$0.hasWriter }
        return state.read(\.failure)
    }

    private func drain() {
        while let bytes = state.withLock(Self.takeQueued) {
            do {
                try output.write(bytes)
            } catch {
                state.withLock {
                    $0.failure = error
                    $0.queued = []
                    $0.inFlight = 0
                }
                onFailure(error)
            }
        }
    }

    private static func takeQueued(_ state: inout State) -> [UInt8]? {
        defer { state.queued = [] }
        state.inFlight = state.queued.count
        state.hasWriter = !state.queued.isEmpty
        return state.hasWriter ? state.queued : nil
    }
}
