import Bytes
import JSON
import JSONRPC
import LibCrypto
import OpenSSH
import Pinentry
import Posix
import Worker

/// Makes the agent's signatures through `key.sign`, and asks for the PINs and taps that they need.
struct AgentSigner: Sendable {
    /// A server gives a login two minutes, PIN and all.
    private static let tapTimeout = 30_000

    /// How many pinentries are open.
    static let openQuestions = Monitor(0)

    let host: LocalHost
    let pins: RememberedPINs

    /// Returns the signature as SSH writes it.
    func sign(_ data: [UInt8], with key: OfferedKey, rsaHash: Hash?, from client: AgentClient) throws -> [UInt8] {
        guard let purpose = SigningPurpose(of: data, keyBlob: key.sshKey.blob), key.maySign(purpose) else {
            let allowed =
                key.holdsMoney
                ? "neither an SSH login nor an SSHSIG" : "no SSH login, SSHSIG, certificate or request of PAM's"
            throw CommandError(description: "A client asked \(key.name) to sign what is \(allowed).")
        }
        let algorithm = key.sshKey.key.algorithm
        guard rsaHash != nil || !algorithm.isRSA else {
            throw CommandError(description: "A client asked for RSA with SHA-1, which can be forged.")
        }
        let params: JSONObject = [
            "data": .string(data.hex), "format": "raw", "prompt": .string(purpose.sentence),
            "rsaHash": rsaHash == .sha512 ? "SHA-512" : nil,
        ]
        let raw = try pins.takingTurns(for: key, as: client) {
            try request(params, of: key, for: purpose, from: client)
        }
        return key.sshKey.encode(Signature(algorithm, raw: raw), rsaHash: rsaHash ?? .sha256)
    }

    private func request(
        _ params: JSONObject, of key: OfferedKey, for purpose: SigningPurpose, from client: AgentClient
    )
        throws -> [UInt8]
    {
        let remembered = pins.pin(of: key)
        // The first step makes sure that no PIN goes to a card with another key.
        let steps: JSON = [
            [
                "name": "check", "method": "key.getPublicKey", "params": .object(key.params),
                "expect": ["publicKey": .string(key.sshKey.key.pem.text)],
            ],
            [
                "name": "sign", "method": "key.sign",
                "params": .object(key.params.merging(params).merging(["pin": remembered.map(JSON.string)])),
            ],
        ]
        var entered: Result<String, any Error>?
        let answer = host.callWithUser(
            "chain.run", ["steps": steps], waitingMilliseconds: Self.tapTimeout, while: { client.isWaiting },
            tell: { client.tell("\($0) \(purpose.sentence) The key is \(key.name).") },
            askForPIN: { message in
                Self.openQuestions.withLock { $0 += 1 }
                entered = Result { try Self.askForPIN(message, from: client) }
                Self.openQuestions.withLock { $0 -= 1 }
                return try? entered?.get()
            })
        if let raw = answer["result"]?["results"]?["sign"]?["signature"]?.string.flatMap(Hex.decode) {
            if let pin = try entered?.get() { pins.remember(pin, of: key) }
            return raw
        }
        let error = answer["error"]
        // A presence key takes its PIN from the user alone.
        if remembered != nil, error?["data"]?["param"] == "pin" {
            pins.neverRemember(key)
            return try request(params, of: key, for: purpose, from: client)
        }
        if error?["data"]?["kind"] == "wrongPin" { pins.forget(key) }
        if case .failure(let cause) = entered {
            let message = RPCError(mapping: cause).message
            if case Pinentry.Failure.nowhereToAsk = cause { throw CommandError(description: message) }
            throw SharedFailure(description: message)
        }
        let message = Self.explain(error, key, purpose)
        guard ["wrongPin", "timeout", "noReader"].contains(error?["data"]?["kind"]) else {
            throw CommandError(description: message)
        }
        throw SharedFailure(description: message)
    }

    private static func askForPIN(_ message: String, from client: AgentClient) throws -> String {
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
        switch purpose {
        case .sshsig: return problem + " Choose a shorter namespace."
        case .certificate, .pam: return problem
        case .login:
            return problem
                + " A login without a certificate fits with ssh -o PubkeyAuthentication=unbound"
                + " -o KexAlgorithms=curve25519-sha256, for a user name of up to 35 bytes."
        }
    }
}

extension SigningPurpose {
    /// The names come from the client, so they are quoted, and can pass for nothing else.
    fileprivate var sentence: String {
        switch self {
        case .login(let user): return "This is an SSH login as \(user.quoted)."
        case .sshsig(let namespace): return "This is a signature in the namespace \(namespace.quoted)."
        case .pam(let service, let user, let host):
            return "This lets \(service.quoted) on \(host.quoted) accept you as \(user.quoted)."
        case .certificate(let claims):
            let role = claims.isForHost ? "host" : "user"
            let others = claims.principals.count > 2 ? " and \(claims.principals.count - 2) more" : ""
            let names = claims.principals.prefix(2).map(\.quoted).joined(separator: ", ") + others
            return
                "This certifies the key \(claims.id.quoted) as \(names.isEmpty ? "ANY \(role)" : "the \(role) \(names)")."
        }
    }
}
