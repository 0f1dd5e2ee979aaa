import Bytes
import JSON
import JSONRPC
import OpenSSH
import Posix
import Worker

/// `cardpipe ssh-agent`: the socket, and a thread for each client.
struct AgentCommand: NamedCommand {
    static let name = "ssh-agent"
    static let ownFlags =
        [Invocation.Option.socket, .key, .rememberPIN].map(\.rawValue) + [Invocation.Switch.detach.rawValue]
    static let help = """
        Usage: cardpipe ssh-agent --socket PATH [--key KEY ...] [--remember-pin SECONDS] [--detach] [OPTIONS]

        Offers keys to ssh and git until it is ended. Point SSH_AUTH_SOCK at PATH.
        It signs only SSH logins and SSHSIG, asks for PINs through pinentry, and holds no card while idle.

          --key KEY                a key to offer, such as ton:0 or vault:login. Without any: the
                                   vault's keys, piv:9a and openpgp:authenticate
          --remember-pin SECONDS   use a PIN again for this long after it was entered, up to a day
          --detach                 go to the background once it listens, and print its process id
        """

    private static let maxClients = 256
    private static let maxKeys = 64

    private var configuration: Configuration
    private let path: Path
    private let keyNames: [String]
    private let pinLifetime: Duration
    private let detaches: Bool

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard let path = invocation.path(.socket) else { throw UsageError("ssh-agent needs --socket PATH.") }
        if invocation[.key] == nil { try Self.refuseOperands(of: invocation) }
        guard let seconds = Int(invocation[.rememberPIN] ?? "0"), (0...86_400).contains(seconds) else {
            throw UsageError("--remember-pin needs a number of seconds, up to 86400.")
        }
        guard configuration.desk.pinMode != .host else { throw UsageError("ssh-agent asks through pinentry alone.") }
        self.path = path
        self.configuration = configuration
        self.configuration.desk.pinMode = .host
        keyNames = invocation.all(.key) + invocation.operands
        pinLifetime = .seconds(seconds)
        detaches = invocation.switches.contains(.detach)
        guard keyNames.count <= Self.maxKeys else { throw UsageError("At most \(Self.maxKeys) keys can be named.") }
    }

    func run() throws -> Int32 {
        let detachment = detaches ? try Detachment() : nil
        let host = LocalHost(configuration)
        let listening = Monitor<PrivateSocket?>(nil)
        try Process.onTermination(orHangUpOf: nil) {
            listening.read { $0 }?.remove()
            host.shutdown.abort()
            Process.exit(0)
        }
        let keys = try OfferedKeys(named: keyNames, of: host, rememberedIn: configuration.home)
        let agent = Agent(host: host, keys: keys, pins: RememberedPINs(for: pinLifetime))
        let socket: PrivateSocket
        do { socket = try PrivateSocket(listeningAt: path) } catch {
            let cause = error.isAddressInUse ? " Another agent runs there, or it is not a socket." : ""
            throw CommandError(description: "cannot listen on \(path): \(error).\(cause) Choose another --socket.")
        }
        listening.withLock { $0 = socket }
        defer { socket.remove() }
        Log.write("the agent listens on \(path)")
        keys.learnMissingKeys()
        try detachment?.finish()

        let clients = Monitor(0)
        while true {
            // Further clients wait in the socket's backlog.
            clients.wait { $0 < Self.maxClients }
            let (connection, processID) = try socket.accept()
            clients.withLock { $0 += 1 }
            spawnThread {
                Self.serve(AgentClient(connection: connection, processID: processID), by: agent)
                connection.close()
                clients.withLock { $0 -= 1 }
            }
        }
    }

    private static func serve(_ client: AgentClient, by agent: Agent) {
        do {
            while let header = try client.connection.read(exactly: 4) {
                let size = header.reduce(0) { $0 << 8 | Int($1) }
                guard size <= AgentRequest.sizeLimit else {
                    return Log.write(
                        "a client's message is over \(AgentRequest.sizeLimit >> 10) KiB, so it was cut off")
                }
                guard let message = try client.connection.read(exactly: size) else { throw MalformedBytes() }
                try client.connection.write(agent.answer(AgentRequest(parsing: message), from: client).encoded)
            }
        } catch let error as SystemError {
            if !error.isClosedPipe { Log.write("a client's connection failed: \(error)") }
        } catch {
            Log.write("a client's message is malformed, so it was cut off")
        }
    }
}
