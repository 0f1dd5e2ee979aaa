import Posix

/// A program that has connected to the agent.
struct AgentClient: Sendable {
    let connection: Descriptor
    let processID: Int32

    /// Set as the agent ends, so that each open pinentry is closed and gives its terminal back.
    static let areDismissed = Monitor(false)

    var isWaiting: Bool { !connection.hasHungUp && !Self.areDismissed.read { $0 } }
    var terminal: ProcessTerminal? { ProcessTerminal(ofProcess: processID) }

    /// Tells the user, also in the window that ran this client, unless a full-screen program has that.
    func tell(_ text: String) {
        tellUser(text)
        guard let terminal, !terminal.showsStandardError, terminal.objectionToReading != .notInLineMode else { return }
        terminal.show("cardpipe: \(text)")
    }
}
