import Bytes
import JSON
import JSONRPC
import LibCrypto
import OpenSSH
import Pinentry
import Posix
import Worker

/// Answers an SSH agent's requests through `key.*`.
struct Agent: Sendable {
    /// A server gives a login two minutes, PIN and all.
    private static let tapTimeout: JSON = 30_000

    let host: LocalHost
    let keys: OfferedKeys
    let pins: RememberedPINs

    /// The protocol has no room for a reason, so the user is told of a failure directly.
    func answer(_ request: AgentRequest, from client: AgentClient) -> AgentAnswer {
        switch request {
        case .other:
            return .failure
        case .list:
            return .keys(keys.refreshed().map { ($0.sshKey, $0.name) })
        case .sign(let blob, let data, let rsaHash):
            do {
                guard let key = keys.key(withBlob: blob) else { return .failure }
                return .signature(try sign(data, with: key, rsaHash: rsaHash, from: client))
            } catch {
                if client.isWaiting { client.tell("Nothing was signed. \(error)") }
                return .failure
            }
        }
    }

    private func sign(_ data: [UInt8], with key: OfferedKey, rsaHash: Hash?, from client: AgentClient)
        throws -> [UInt8]
    {
        guard let purpose = SigningPurpose(of: data, keyBlob: key.sshKey.blob) else {
            throw CommandError(
                description: "A client asked \(key.name) to sign what is neither an SSH login nor an SSHSIG.")
        }
        let algorithm = key.sshKey.key.algorithm
        guard rsaHash != nil || !algorithm.isRSA else {
            throw CommandError(description: "A client asked for RSA with SHA-1, which can be forged.")
        }
        let params: JSONObject = [
            "data": .string(data.hex), "format": "raw", "prompt": .string(purpose.sentence),
            "rsaHash": rsaHash == .sha512 ? "SHA-512" : nil,
        ]
        let remembered = pins.pin(of: key)
        var answer = try request(params, of: key, pin: remembered, for: purpose, from: client)
        // A presence key takes its PIN from the user alone.
        if remembered != nil, answer["error"]?["data"]?["param"] == "pin" {
            answer = try request(params, of: key, pin: nil, for: purpose, from: client)
        }
        guard let raw = answer["result"]?["results"]?["sign"]?["signature"]?.string.flatMap(Hex.decode) else {
            throw CommandError(description: Self.explain(answer["error"], key, purpose))
        }
        return key.sshKey.encode(Signature(algorithm, raw: raw), rsaHash: rsaHash ?? .sha256)
    }

    /// Returns the worker's answer. The first step makes sure that no PIN goes to a card with another key.
    private func request(
        _ params: JSONObject, of key: OfferedKey, pin: String?, for purpose: SigningPurpose,
        from client: AgentClient
    ) throws -> JSON {
        let steps: JSON = [
            [
                "name": "check", "method": "key.getPublicKey", "params": .object(key.params),
                "expect": ["publicKey": .string(key.sshKey.key.pem.text)],
            ],
            [
                "name": "sign", "method": "key.sign",
                "params": .object(key.params.merging(params).merging(["pin": pin.map(JSON.string)])),
            ],
        ]
        var entered: Result<String, any Error>?
        func follow(_ notification: JSON) {
            guard let params = notification["params"], let message = params["message"]?.string else { return }
            guard notification["method"] == "pin.requested" else {
                return client.tell("\(message) \(purpose.sentence) The key is \(key.name).")
            }
            entered = Result { try Self.askForPIN(message, from: client) }
            let pin = try? entered?.get()
            host.notify(
                pin == nil ? "$/cancelRequest" : "pin.provide", ["id": params["id"], "pin": pin.map(JSON.string)])
        }
        let answer = host.call(
            "chain.run", ["steps": steps, "timeoutMs": Self.tapTimeout], onNotification: follow,
            while: { client.isWaiting })
        guard answer["error"] == nil else {
            pins.forget(key)
            if case .failure(let cause) = entered { throw CommandError(description: RPCError(mapping: cause).message) }
            return answer
        }
        if let pin = try entered?.get() { pins.remember(pin, of: key) }
        return answer
    }

    private static func askForPIN(_ message: String, from client: AgentClient) throws
        -> String
    {
        let pinentry = try Pinentry(on: Pinentry.agentsTerminal(forClient: client.terminal)) {
            if !client.isWaiting { throw Pinentry.Failure.declined }
        }
        let pin = try pinentry.askForPIN(description: message.split(separator: "\n").map(String.init))
        guard pin.utf8.count <= 256 else { throw RPCError(.invalidParams, "No PIN is that long. No try was spent.") }
        return pin
    }

    private static func explain(_ error: JSON?, _ key: OfferedKey, _ purpose: SigningPurpose) -> String {
        let data = error?["data"]
        if data?["kind"] == "expectationFailed" {
            return "\(key.name) is now another key than the one that was offered."
        }
        guard let bytes = data?["bytes"]?.integer, let most = data?["maxBytes"]?.integer else {
            return error?["message"]?.string ?? ""
        }
        let problem = "\(key.name) signs at most \(most) bytes, and this has \(bytes)."
        guard case .login = purpose else { return problem + " Choose a shorter namespace." }
        return problem
            + " A login fits with ssh -o PubkeyAuthentication=unbound -o KexAlgorithms=curve25519-sha256,"
            + " for a user name of up to 35 bytes."
    }
}

extension SigningPurpose {
    /// The name comes from the client, so it is quoted, and can pass for nothing else.
    fileprivate var sentence: String {
        switch self {
        case .login(let user): "This is an SSH login as \(user.quoted)."
        case .sshsig(let namespace): "This is a signature in the namespace \(namespace.quoted)."
        }
    }
}
