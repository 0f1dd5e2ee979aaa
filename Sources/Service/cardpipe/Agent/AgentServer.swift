import Posix

/// Gives each client of the agent a thread. Where the system has no room for one more, only that client is refused.
final class AgentServer: Sendable {
    private static let maxClients = 256
    /// The worker starts threads as it needs them, for its queues, its alarms and each reader.
    private static let spareThreads = 8

    private let socket = Monitor<PrivateSocket?>(nil)
    private let clients = Monitor(0)
    /// Up to this many clients need no more memory, since the C library keeps the stacks of threads that have ended.
    private let mostClients = Monitor(0)

    func serve(_ agent: Agent, on socket: PrivateSocket, whenReady: () throws -> Void) throws -> Never {
        self.socket.withLock { $0 = socket }
        defer { socket.remove() }
        try whenReady()
        var wasRefusing = false
        while true {
            // Further clients wait in the socket's backlog.
            clients.wait { $0 < Self.maxClients }
            do {
                try admitNext(on: socket, to: agent)
                wasRefusing = false
            } catch {
                if !wasRefusing { Log.write("a client was refused: \(error)") }
                wasRefusing = true
                sleep(for: .milliseconds(10))
            }
        }
    }

    /// Waits a moment for the open questions to be closed.
    func stop() {
        socket.read { $0 }?.remove()
        AgentClient.areDismissed.withLock { $0 = true }
        AgentSigner.openQuestions.wait(until: .now + .milliseconds(500)) { $0 == 0 }
    }

    private func admitNext(on socket: PrivateSocket, to agent: Agent) throws {
        let (connection, processID) = try socket.accept()
        clients.withLock { $0 += 1 }
        @Sendable func dismiss() {
            connection.close()
            clients.withLock { $0 -= 1 }
        }
        do {
            guard processID != Process.id else { throw CommandError(description: "--upstream names this agent itself") }
            guard !connection.isAmongTheLast else { throw CommandError(description: "too many files are open") }
            SpareThreads.keep(Self.spareThreads)
            try mostClients.withLock { [count = clients.read { $0 }] most in
                // Their stacks must leave room for the work itself.
                if count > max(most, 1) { try Process.checkRoom(forBytes: 8 << 20) }
                most = max(most, count)
            }
            try spawnOptionalThread {
                agent.serve(AgentClient(connection: connection, processID: processID))
                dismiss()
            }
        } catch {
            dismiss()
            throw error
        }
    }
}
