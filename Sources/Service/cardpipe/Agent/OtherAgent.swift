import OpenSSH
import Posix

/// A connection to another SSH agent.
///
/// Each client has its own, and never a second: ssh binds a connection to its server, and a new one would escape the
/// limits that `ssh-add -h` has put on a key.
final class OtherAgent {
    /// For what needs no person.
    static let timeout = Duration.seconds(2)

    private let path: Path
    private var connection: Descriptor?
    /// Why it cannot be asked.
    private(set) var failure: (any Error)?

    init(at path: Path) { self.path = path }

    deinit { connection?.close() }

    /// Nil if it does not answer, or not while the answer `isWanted`.
    func ask(_ message: [UInt8], while isWanted: @escaping () -> Bool) -> AgentAnswer? {
        guard failure == nil else { return nil }
        do {
            let connection = try connection ?? PrivateSocket.connect(to: path)
            self.connection = connection
            try connection.writeAgentMessage(message)
            guard let answer = try connection.readAgentMessage(while: isWanted) else {
                throw CommandError(description: "it has hung up")
            }
            return try AgentAnswer(parsing: answer)
        } catch {
            failure = error
            return nil
        }
    }

    func askBriefly(_ message: [UInt8]) -> AgentAnswer? {
        let deadline = Instant.now + Self.timeout
        return ask(message) { .now < deadline }
    }

    /// Nil unless it is cardpipe's.
    var processID: Int? {
        if case .processID(let id) = askBriefly(AgentRequest.processIDMessage) { id } else { nil }
    }
}
