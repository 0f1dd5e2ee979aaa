import Bytes
import Encryption
import JSON
import JSONRPC
import Posix
import Worker

/// `age-plugin-cardpipe`, which age starts to have a file key unwrapped, or wrapped for an identity.
struct AgePlugin: Command {
    static let name = "age-plugin-cardpipe"
    static let tapTimeout = 60_000

    /// A key that is not at hand is no reason to keep age from its other identities.
    private static let absences: [JSON?] = ["timeout", "noReader", "noService", "wrongCard", "notFound"]

    private let decrypts: Bool
    private let host: LocalHost
    private let age = AgeClient()

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard let protocolName = invocation[.agePlugin] else {
            throw UsageError("age starts \(Self.name) by itself: run age -d -j cardpipe FILE.")
        }
        try Invocation.require(protocolName, among: ["identity-v1", "recipient-v1"])
        decrypts = protocolName == "identity-v1"
        var configuration = configuration
        configuration.isAgePlugin = true
        configuration.desk.pinMode = .host
        host = LocalHost(configuration)
    }

    func run() throws -> Int32 {
        try Process.onTermination(orHangUpOf: .standardOutput) { [shutdown = host.shutdown] in
            shutdown.abort()
            Process.exit(130)
        }
        var failure: String?
        do {
            let commands = try age.readCommands()
            try decrypts ? unwrap(commands) : wrap(commands)
        } catch {
            failure = (error as? DecryptionError)?.message ?? "\(error)"
        }
        // age interrupts the plugin as soon as it has heard the end.
        host.shutdown.drain()
        if let failure { age.fail(failure) }
        try? age.finish()
        return failure == nil ? 0 : 1
    }

    /// Nil stands for any key.
    private func identities(in commands: [Stanza]) throws -> [AgeIdentity?] {
        try commands.filter { $0.type == "add-identity" }.map { command in
            do { return try AgeIdentity(parsing: command.arguments.first ?? "") } catch {
                throw CommandError(
                    description:
                        "The identity is damaged, or from a later cardpipe. cardpipe age-identity makes another.")
            }
        }
    }

    // MARK: Encrypting

    private func wrap(_ commands: [Stanza]) throws {
        let identities = try identities(in: commands)
        guard !identities.contains(nil), !commands.contains(where: { $0.type == "add-recipient" }) else {
            throw CommandError(
                description: "To encrypt, name the key: with -r and its recipient, or -i and its cardpipe age-identity."
            )
        }
        for (index, file) in commands.filter({ $0.type == "wrap-file-key" }).enumerated() {
            for case let identity? in identities {
                let stanza = try identity.recipient.wrap(file.body)
                try age.ask(
                    Stanza("recipient-stanza", [String(index), stanza.type] + stanza.arguments, body: stanza.body))
            }
        }
    }

    // MARK: Decrypting

    private func unwrap(_ commands: [Stanza]) throws {
        let named = try identities(in: commands)
        var files: [String: [Stanza]] = [:]
        for command in commands where command.type == "recipient-stanza" && command.arguments.count > 1 {
            let stanza = Stanza(command.arguments[1], Array(command.arguments.dropFirst(2)), body: command.body)
            files[command.arguments[0], default: []].append(stanza)
        }
        guard files.values.allSatisfy({ $0.count <= AgeFile.maxStanzas }) else {
            throw CommandError(description: "The file has over \(AgeFile.maxStanzas) stanzas, which is the limit.")
        }
        let triesAll = named.contains(nil)
        let identities = try named.compactMap { $0 } + (triesAll ? identitiesAtHand() : [])
        for (index, stanzas) in files.sorted(by: { $0.key < $1.key }) {
            if let fileKey = try fileKey(in: stanzas, for: identities) {
                try age.ask(Stanza("file-key", [index], body: fileKey))
            } else if triesAll {
                try age.tell("No key in the vault, or on a card that is there, opens this file.")
            }
        }
    }

    /// First those whose tag tells that they fit, and of those first the ones that ask for nothing.
    private func identitiesAtHand() throws -> [AgeIdentity] {
        let listing = host.call("key.list")["result"]
        for skipped in listing?["skipped"]?.array ?? [] { try age.tell(skipped["why"]?.string ?? "") }
        func cost(_ entry: JSON) -> Int {
            (entry["algorithm"] == "X25519" ? 2 : 0) + (entry["needsPin"] == true ? 1 : 0)
        }
        return (listing?["keys"]?.array ?? []).sorted { cost($0) < cost($1) }.compactMap(AgeIdentity.init(entry:))
    }

    private func fileKey(in stanzas: [Stanza], for identities: [AgeIdentity]) throws -> [UInt8]? {
        for identity in identities where try !identity.recipient.candidates(among: stanzas).isEmpty {
            let params: JSONObject = [
                "key": .string(identity.keyName), "serialNumber": identity.serialNumber.map(JSON.string),
                "stanzas": JSON(stanzas.map { String(decoding: $0.encoded, as: UTF8.self) }),
            ]
            let answer = host.callWithUser(
                "age.unwrap", params, waitingMilliseconds: Self.tapTimeout, while: { true },
                tell: { try? age.tell("\($0) The key is \(identity.keyName).") }, askForPIN: askForPIN)
            if let fileKey = answer["result"]?["fileKey"]?.string { return Hex.decode(fileKey) }
            let kind = answer["error"]?["data"]?["kind"]
            let message = kind == "cancelled" ? "No PIN was entered." : answer["error"]?["message"]?.string ?? ""
            guard kind == "wrongSecret" || Self.absences.contains(kind) else {
                throw CommandError(description: message)
            }
            try age.tell("\(identity.keyName): \(message)")
        }
        return nil
    }

    private func askForPIN(_ question: String) -> String? {
        let prompt = question.split(separator: "\n").joined(separator: " ") + " PIN:"
        guard let typed = try? age.ask(Stanza("request-secret", body: Array(prompt.utf8))),
            (1...256).contains(typed.count)
        else { return nil }
        return String(validating: typed, as: UTF8.self)
    }
}
