import Bytes
import LibCrypto

/// What a client asks of an SSH agent (draft-miller-ssh-agent), without the length in front.
package enum AgentRequest: Sendable {
    case list
    /// `rsaHash` is nil if the client wants SHA-1, or the key is no RSA key.
    case sign(keyBlob: [UInt8], data: [UInt8], rsaHash: Hash?)
    /// Adding or removing keys, locking, and every extension.
    case other

    /// As in OpenSSH's own agent.
    package static let sizeLimit = 256 << 10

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
        default:
            self = .other
            return
        }
        try reader.expectEnd()
    }
}

package enum AgentAnswer: Sendable {
    case failure
    case keys([(key: SSHKey, comment: String)])
    /// As `SSHKey.encode` writes it.
    case signature([UInt8])

    /// With the length in front.
    package var encoded: [UInt8] {
        switch self {
        case .failure: string([5])
        case .keys(let keys):
            string([12] + keys.count.bigEndianBytes(4) + keys.flatMap { string($0.key.blob) + string($0.comment) })
        case .signature(let signature): string([14] + string(signature))
        }
    }
}

/// What some data would mean once it is signed. An agent that signs only these cannot be made to sign a transfer.
package enum SigningPurpose: Equatable, Sendable {
    case login(user: String)
    case sshsig(namespace: String)

    /// Nil for anything else, and for a login that names another key.
    package init?(of data: [UInt8], keyBlob: [UInt8]) {
        if let statement = try? SSHSIG.Statement(parsing: data) {
            self = .sshsig(namespace: statement.namespace)
        } else if let user = try? Self.user(ofLogin: data, keyBlob: keyBlob) {
            self = .login(user: user)
        } else {
            return nil
        }
    }

    /// RFC 4252, section 7; and section 3.1 of OpenSSH's PROTOCOL, which adds the server's key.
    private static func user(ofLogin data: [UInt8], keyBlob: [UInt8]) throws(MalformedBytes) -> String {
        let userAuthRequest: UInt8 = 50
        var reader = ByteReader(data)
        let sessionID = try reader.string()
        guard (20...64).contains(sessionID.count), try reader.byte() == userAuthRequest else { throw MalformedBytes() }
        let user = try reader.text()
        let service = try reader.text()
        let method = try reader.text()
        let hasSignature = try reader.byte() == 1
        let algorithm = try reader.text()
        guard service == "ssh-connection", hasSignature, !algorithm.isEmpty, try reader.string() == keyBlob else {
            throw MalformedBytes()
        }
        switch method {
        case "publickey": break
        case "publickey-hostbound-v00@openssh.com": _ = try reader.string()
        default: throw MalformedBytes()
        }
        try reader.expectEnd()
        return user
    }
}
