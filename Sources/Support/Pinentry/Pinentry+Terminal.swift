import Posix

extension Pinentry {
    /// The terminal on which pinentry may ask where it has no display, or why there is none.
    ///
    /// A PIN is read only from a terminal that nothing else is reading. A shell would run it, and keep it in its history.
    package typealias TerminalChoice = Result<ProcessTerminal, ProcessTerminal.Objection>

    /// For a worker: the terminal that `GPG_TTY` names, or else its own.
    package static var workersTerminal: TerminalChoice {
        firstFree(of: [Process.path(in: "GPG_TTY").map(ProcessTerminal.init(named:)), .own])
    }

    /// For an agent: the terminal of the client that asked, or else its own. An agent outlives the window that its
    /// `GPG_TTY` names, so that does not count.
    package static func agentsTerminal(forClient client: ProcessTerminal?) -> TerminalChoice {
        firstFree(of: [client, .own])
    }

    private static func firstFree(of candidates: [ProcessTerminal?]) -> TerminalChoice {
        var firstObjection: ProcessTerminal.Objection?
        for case let terminal? in candidates {
            guard let objection = terminal.objectionToReading else { return .success(terminal) }
            firstObjection = firstObjection ?? objection
        }
        return .failure(firstObjection ?? .noTerminal)
    }
}
