import Bytes
import Encryption
import JSON
import JSONRPC
import Posix
import Worker

/// `cardpipe age-identity`.
struct AgeIdentityCommand: NamedCommand {
    static let name = "age-identity"
    static let help = """
        Usage: cardpipe age-identity KEY [OPTIONS] > identity.txt

        Prints an identity file for one key, such as vault:files or piv:9d, with its recipient in a comment.
        It holds no secret. With it, age -d -i identity.txt asks for that key, through age-plugin-cardpipe.
        That plugin gets no options: it uses the real readers, and $CARDPIPE_HOME in place of --home.
        """

    private let keyName: String
    private let configuration: Configuration

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard invocation.operands.count == 1 else { throw UsageError("age-identity needs one key, such as piv:9d.") }
        keyName = invocation.operands[0]
        self.configuration = configuration
    }

    func run() throws -> Int32 {
        let host = LocalHost(configuration)
        defer { host.shutdown.drain() }
        let answer = host.callWithUser(
            "key.getPublicKey", ["key": .string(keyName)], waitingMilliseconds: AgePlugin.tapTimeout, while: { true },
            tell: Log.write, askForPIN: { _ in nil })
        guard let entry = answer["result"] else { return CallCommand.report(failure: answer["error"] ?? .null) }
        guard let identity = AgeIdentity(entry: entry) else {
            throw RPCError(
                .invalidParams,
                "\(keyName) does not decrypt. That takes a P-256 or X25519 key that its card lets decrypt.")
        }
        let card = identity.serialNumber.map { ", on the card \($0.printable)" } ?? ""
        try writeLine("# key: \(keyName)\(card)\n# recipient: \(identity.recipient)\n\(identity.text)")
        return 0
    }
}

extension AgeIdentity {
    /// From an entry of `key.list`. Nil unless the key decrypts.
    init?(entry: JSON) {
        guard let name = entry["key"]?.string, let text = entry["age"]?.string,
            let recipient = try? AgeRecipient(bytes: Bech32(parsing: text).bytes)
        else { return nil }
        self.init(keyName: name, serialNumber: entry["serialNumber"]?.string, recipient: recipient)
    }
}
