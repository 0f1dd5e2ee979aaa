import Bytes
import LibCrypto
import OpenSSH
import Posix

/// Answers an SSH agent's requests: for its own keys itself, and for all else through the upstream agent.
struct Agent: Sendable {
    let keys: OfferedKeys
    let certificates: CertificateFiles
    let signer: AgentSigner
    let upstreamPath: Path?
    let lock = AgentLock()

    /// Until the client hangs up.
    func serve(_ client: AgentClient) {
        let upstream = upstreamPath.map(OtherAgent.init)
        do {
            while let message = try client.connection.readAgentMessage() {
                try client.connection.writeAgentMessage(answer(message, from: client, upstream).encoded)
            }
        } catch let error as SystemError {
            if !error.isClosedPipe { Log.write("a client's connection failed: \(error)") }
        } catch {
            Log.write("a client was cut off: \(error is MalformedBytes ? "its message is malformed" : "\(error)")")
        }
    }

    private func answer(_ message: [UInt8], from client: AgentClient, _ upstream: OtherAgent?) throws -> AgentAnswer {
        func forward(isBrief: Bool = false) -> AgentAnswer? {
            guard let upstream, upstream.failure == nil else { return nil }
            let answer = isBrief ? upstream.askBriefly(message) : upstream.ask(message) { client.isWaiting }
            if let failure = upstream.failure, client.isWaiting {
                Log.write("the upstream agent does not answer: \(failure)")
            }
            return answer
        }
        switch try AgentRequest(parsing: message) {
        case .processID:
            return .processID(Int(Process.id))
        case .unlock(let passphrase):
            guard lock.isLocked else { return forward() ?? .failure }
            guard lock.unlock(with: passphrase) else { return .failure }
            _ = forward()
            return .success
        case .list where lock.isLocked:
            return .identities([])
        case _ where lock.isLocked:
            return .failure
        case .lock(let passphrase):
            signer.pins.forgetAll()
            // Success must mean that every key behind this socket is locked.
            let answer = forward(isBrief: true) ?? .success
            if answer == .success { lock.lock(with: passphrase) }
            return answer
        case .removeAll:
            signer.pins.forgetAll()
            return upstream == nil ? .success : forward(isBrief: true) ?? .failure
        case .list:
            let own = identities()
            guard case .identities(let others) = forward(isBrief: true) else { return .identities(own) }
            let blobs = Set(own.map(\.blob))
            return .identities(own + others.filter { !blobs.contains($0.blob) })
        case .sign(let blob, let data, let rsaHash):
            let keyBlob = SSHCertificate.keyBlob(in: blob)
            // Looking for a new key would make each of the upstream's signatures wait for the cards.
            if !keys.knows(keyBlob), let answer = forward(), answer != .failure { return answer }
            guard let key = keys.key(withBlob: keyBlob) else { return .failure }
            return sign(data, with: key, rsaHash: rsaHash, from: client)
        case .other:
            return forward() ?? .failure
        }
    }

    private func identities() -> [AgentAnswer.Identity] {
        let certificates = certificates.current
        return keys.refreshed().flatMap { key in
            var blobs = [key.sshKey.blob]
            for certificate in certificates where certificate.claims.keyBlob == blobs[0] {
                if !blobs.contains(certificate.blob) { blobs.append(certificate.blob) }
            }
            return blobs.map { AgentAnswer.Identity(blob: $0, comment: key.name) }
        }
    }

    /// The protocol has no room for a reason, so the user is told of a failure directly.
    private func sign(_ data: [UInt8], with key: OfferedKey, rsaHash: Hash?, from client: AgentClient) -> AgentAnswer {
        do {
            return .signature(try signer.sign(data, with: key, rsaHash: rsaHash, from: client))
        } catch {
            if client.isWaiting { client.tell("Nothing was signed. \(error)") }
            return .failure
        }
    }
}
