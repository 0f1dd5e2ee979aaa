import Bytes

/// What some data would mean once it is signed. An agent that signs only these cannot be made to sign a transfer.
package enum SigningPurpose: Equatable, Sendable {
    case login(user: String)
    case sshsig(namespace: String)
    case certificate(SSHCertificate.Claims)
    /// pam_ssh_agent_auth's request, by which sudo accepts a key in place of a password.
    case pam(service: String, user: String, host: String)

    /// Nil for anything else, and for data that names another key as its signer.
    package init?(of data: [UInt8], keyBlob: [UInt8]) {
        var reader = ByteReader(data)
        if let statement = try? SSHSIG.Statement(parsing: data) {
            self = .sshsig(namespace: statement.namespace)
        } else if let request = try? Self.authentication(in: data, keyBlob: keyBlob) {
            self = request
        } else if let claims = try? SSHCertificate.Claims(from: &reader), reader.isAtEnd, claims.authority == keyBlob {
            self = .certificate(claims)
        } else {
            return nil
        }
    }

    /// RFC 4252, section 7; and section 3.1 of OpenSSH's PROTOCOL, which adds the server's key.
    private static func authentication(in data: [UInt8], keyBlob: [UInt8]) throws(MalformedBytes) -> Self {
        let userAuthRequest: UInt8 = 50
        let pamRequest: UInt8 = 54
        var reader = ByteReader(data)
        let sessionID = try reader.string()
        let type = try reader.byte()
        let user = try reader.text()
        let service = try reader.text()
        let method = try reader.text()
        let hasSignature = try reader.byte() == 1
        let algorithm = try reader.text()
        let named = try reader.string()
        guard hasSignature, !algorithm.isEmpty, SSHCertificate.keyBlob(in: named) == keyBlob else {
            throw MalformedBytes()
        }
        switch method {
        case "publickey": break
        case "publickey-hostbound-v00@openssh.com": _ = try reader.string()
        default: throw MalformedBytes()
        }
        try reader.expectEnd()
        switch (type, service) {
        case (userAuthRequest, "ssh-connection") where (20...64).contains(sessionID.count): return .login(user: user)
        case (pamRequest, "pam_ssh_agent_auth"): return try pam(in: sessionID)
        default: throw MalformedBytes()
        }
    }

    /// In place of a session id, the module says what it is asked to allow.
    private static func pam(in sessionID: [UInt8]) throws(MalformedBytes) -> Self {
        var reader = ByteReader(sessionID)
        guard try reader.integer(bytes: 4) == 101 else { throw MalformedBytes() }
        // A cookie, the user, who asks, the service, the working folder, the command and the host; then the time.
        var fields: [String] = []
        for _ in 0..<7 { fields.append(String(decoding: try reader.string(), as: UTF8.self)) }
        _ = try reader.bytes(8)
        try reader.expectEnd()
        return .pam(service: fields[3], user: fields[1], host: fields[6])
    }
}
