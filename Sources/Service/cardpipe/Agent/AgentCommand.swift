import JSON
import JSONRPC
import LibCrypto
import Posix
import Worker

/// `cardpipe ssh-agent`: its options, and its start and end.
struct AgentCommand: NamedCommand {
    static let name = "ssh-agent"
    static let ownFlags =
        [Invocation.Option.socket, .key, .certificate, .upstream, .rememberPIN].map(\.rawValue)
        + [Invocation.Switch.detach.rawValue]
    static let help = """
        Usage: cardpipe ssh-agent [--key KEY ...] [--certificate FILE ...] [--upstream SOCKET]
                                  [--remember-pin SECONDS] [--socket PATH] [--detach] [OPTIONS]

        Offers keys to ssh and git until it is ended. Point SSH_AUTH_SOCK at its socket.
        It signs only SSH logins, SSHSIG, SSH certificates and PAM's requests, asks for PINs through
        pinentry, and holds no card while idle.

          --key KEY                a key to offer, such as ton:0 or vault:login. Without any: the
                                   vault's keys, piv:9a and openpgp:authenticate
          --certificate FILE       an OpenSSH certificate to offer beside its key
          --upstream SOCKET        another agent, which gets ssh-add and all that is not for these keys
          --remember-pin SECONDS   use a PIN again for this long after it was entered, up to a day
          --socket PATH            in place of $XDG_RUNTIME_DIR/cardpipe/agent.sock, or systemd's socket
          --detach                 go to the background once it listens, and print its process id,
                                   or that of the agent that is there already
        """

    private static let maxKeys = 64

    private var configuration: Configuration
    private let address: AgentAddress
    private let keyNames: [String]
    private let certificates: CertificateFiles
    private let upstream: Path?
    private let pinLifetime: Duration
    private let detaches: Bool

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        if invocation[.key] == nil { try Self.refuseOperands(of: invocation) }
        guard let seconds = Int(invocation[.rememberPIN] ?? "0"), (0...86_400).contains(seconds) else {
            throw UsageError("--remember-pin needs a number of seconds, up to 86400.")
        }
        guard configuration.desk.pinMode != .host else { throw UsageError("ssh-agent asks through pinentry alone.") }
        self.configuration = configuration
        self.configuration.desk.pinMode = .host
        keyNames = invocation.all(.key) + invocation.operands
        guard max(keyNames.count, invocation.paths(.certificate).count) <= Self.maxKeys else {
            throw UsageError("At most \(Self.maxKeys) keys, and as many certificates, can be named.")
        }
        guard invocation.paths(.upstream).count < 2 else { throw UsageError("There can be only one --upstream.") }
        address = try AgentAddress(named: invocation.path(.socket))
        certificates = try CertificateFiles(invocation.paths(.certificate))
        upstream = invocation.path(.upstream)
        pinLifetime = .seconds(seconds)
        detaches = invocation.switches.contains(.detach)
    }

    func run() throws -> Int32 {
        guard detaches else { return try serve(in: nil) }
        try Detachment.run { detachment in Process.exit { try serve(in: detachment) } }
    }

    private func serve(in detachment: Detachment?) throws -> Int32 {
        let host = LocalHost(configuration)
        let server = AgentServer()
        try Process.onTermination(orHangUpOf: nil) {
            server.stop()
            host.shutdown.abort()
            Process.exit(0)
        }
        let keys = try OfferedKeys(named: keyNames, of: host, rememberedIn: configuration.home)
        // Without it the process ends, which must not follow the word that it listens.
        awaitLibcrypto()
        let socket: PrivateSocket
        do { socket = try address.listen() } catch let taken as AgentAddress.Taken where detaches {
            Log.write("an agent listens on \(address) already, and keeps the options that it was started with")
            try detachment?.finish(serverID: taken.processID)
            return 0
        }
        guard !address.is(upstream) else {
            socket.remove()
            throw UsageError("--upstream names this agent's own socket. Name the other agent's.")
        }
        let signer = AgentSigner(host: host, pins: RememberedPINs(for: pinLifetime))
        let agent = Agent(keys: keys, certificates: certificates, signer: signer, upstreamPath: upstream)
        try server.serve(agent, on: socket) {
            Log.write("the agent listens on \(address)")
            keys.learnMissingKeys()
            try detachment?.finish()
        }
    }
}
