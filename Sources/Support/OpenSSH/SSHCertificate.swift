import Bytes

/// An OpenSSH certificate (its PROTOCOL.certkeys). Judging one is the server's job.
package struct SSHCertificate: Sendable {
    /// All that the authority signs.
    package struct Claims: Equatable, Sendable {
        /// How many strings the key has after its type.
        private static let keyFields = [
            "ssh-rsa": 2, "ssh-dss": 4, "ssh-ed25519": 1, "ecdsa-sha2-nistp256": 2, "ecdsa-sha2-nistp384": 2,
            "ecdsa-sha2-nistp521": 2, "sk-ssh-ed25519": 2, "sk-ecdsa-sha2-nistp256": 3,
        ]

        package let keyBlob: [UInt8]
        package let isForHost: Bool
        package let id: String
        /// Without any, it holds for all.
        package let principals: [String]
        let authority: [UInt8]

        init(from reader: inout ByteReader) throws(MalformedBytes) {
            let type = try reader.text()
            let keyType = String(type.dropLast(SSHKey.certificateSuffix.count))
            guard type.hasSuffix(SSHKey.certificateSuffix), let count = Self.keyFields[keyType] else {
                throw MalformedBytes()
            }
            // The nonce.
            _ = try reader.string()
            var key = string(keyType.hasPrefix("sk-") ? keyType + "@openssh.com" : keyType)
            for _ in 0..<count { key += string(try reader.string()) }
            keyBlob = key
            // The serial number.
            _ = try reader.bytes(8)
            let role = try reader.integer(bytes: 4)
            guard role == 1 || role == 2 else { throw MalformedBytes() }
            isForHost = role == 2
            id = String(decoding: try reader.string(), as: UTF8.self)
            var list = ByteReader(try reader.string())
            var principals: [String] = []
            while !list.isAtEnd { principals.append(String(decoding: try list.string(), as: UTF8.self)) }
            self.principals = principals
            // Two dates, the critical options, the extensions and a reserved field.
            _ = try reader.bytes(16)
            for _ in 0..<3 { _ = try reader.string() }
            authority = try reader.string()
        }
    }

    package static let maxFileBytes = 256 << 10

    package let blob: [UInt8]
    package let claims: Claims

    package init(blob: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(blob)
        claims = try Claims(from: &reader)
        // The signature.
        _ = try reader.string()
        try reader.expectEnd()
        self.blob = blob
    }

    /// Those in a `-cert.pub` file. Throws for a line that holds something else.
    package static func all(inFile bytes: [UInt8]) throws(MalformedBytes) -> [SSHCertificate] {
        var found: [SSHCertificate] = []
        for line in String(decoding: bytes, as: UTF8.self).unmarked.split(whereSeparator: \.isNewline) {
            let words = line.split(whereSeparator: \.isWhitespace)
            guard let first = words.first, !first.hasPrefix("#") else { continue }
            guard words.count > 1 else { throw MalformedBytes() }
            found.append(try SSHCertificate(blob: Base64.decode(Array(words[1].utf8))))
        }
        return found
    }

    /// The key that a certificate is of. Any other blob is taken to be a key itself.
    package static func keyBlob(in blob: [UInt8]) -> [UInt8] {
        (try? SSHCertificate(blob: blob))?.claims.keyBlob ?? blob
    }
}
