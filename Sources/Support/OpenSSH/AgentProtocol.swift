import Bytes
import LibCrypto

/// What a client asks of an SSH agent (draft-miller-ssh-agent), without the length in front.
package enum AgentRequest: Sendable {
    case list
    /// `rsaHash` is nil if the client wants SHA-1, or the key is no RSA key.
    case sign(keyBlob: [UInt8], data: [UInt8], rsaHash: Hash?)
    case removeAll
    case lock(passphrase: [UInt8])
    case unlock(passphrase: [UInt8])
    /// cardpipe's own extension, by which a second agent recognises the first.
    case processID
    /// Adding or removing a key, and every other extension.
    case other

    /// As in OpenSSH's own agent.
    package static let sizeLimit = 256 << 10
    package static let processIDMessage = [27] + string("process-id@cardpipe")

    package init(parsing message: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(message)
        switch try reader.byte() {
        case 11:
            self = .list
        case 13:
            let keyBlob = try reader.string()
            let data = try reader.string()
            let flags = try reader.integer(bytes: 4)
            let wanted = [(flag: 2, hash: Hash.sha256), (flag: 4, hash: .sha512)].first { flags & $0.flag != 0 }
            self = .sign(keyBlob: keyBlob, data: data, rsaHash: wanted?.hash)
        case 19:
            self = .removeAll
        case 22:
            self = .lock(passphrase: try reader.string())
        case 23:
            self = .unlock(passphrase: try reader.string())
        default:
            self = message == Self.processIDMessage ? .processID : .other
            return
        }
        try reader.expectEnd()
    }
}

package enum AgentAnswer: Equatable, Sendable {
    /// A key or a certificate that an agent offers.
    package struct Identity: Equatable, Sendable {
        package let blob: [UInt8]
        let comment: [UInt8]

        package init(blob: [UInt8], comment: String) { self.init(blob: blob, comment: Array(comment.utf8)) }

        fileprivate init(blob: [UInt8], comment: [UInt8]) {
            self.blob = blob
            self.comment = comment
        }
    }

    case failure
    case success
    case identities([Identity])
    /// As `SSHKey.encode` writes it.
    case signature([UInt8])
    case processID(Int)
    /// Another agent's, which is passed on as it is.
    case other([UInt8])

    package init(parsing message: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(message)
        switch (try reader.byte(), message.count) {
        case (5, 1): self = .failure
        case (6, 1): self = .success
        case (6, 5): self = .processID(try reader.integer(bytes: 4))
        case (12, _):
            var identities: [Identity] = []
            for _ in 0..<(try reader.integer(bytes: 4)) {
                identities.append(Identity(blob: try reader.string(), comment: try reader.string()))
            }
            try reader.expectEnd()
            self = .identities(identities)
        default: self = .other(message)
        }
    }

    /// Without the length in front.
    package var encoded: [UInt8] {
        switch self {
        case .failure: [5]
        case .success: [6]
        case .identities(let all):
            [12] + all.count.bigEndianBytes(4) + all.flatMap { string($0.blob) + string($0.comment) }
        case .signature(let signature): [14] + string(signature)
        case .processID(let id): [6] + id.bigEndianBytes(4)
        case .other(let message): message
        }
    }
}
