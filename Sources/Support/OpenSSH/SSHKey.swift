import Bytes
import LibCrypto

/// A public key that SSH can sign with (RFC 4253, 5656, 8332 and 8709).
package struct SSHKey: Hashable, Sendable {
    static let certificateSuffix = "-cert-v01@openssh.com"
    private static let fidoTypes: [String: RawPublicKey.Algorithm] = [
        "sk-ssh-ed25519@openssh.com": .ed25519, "sk-ecdsa-sha2-nistp256@openssh.com": .p256,
    ]

    package let key: RawPublicKey
    package let type: String
    /// Of a FIDO key (OpenSSH's PROTOCOL.u2f). Nil for any other.
    private(set) var application: [UInt8]?

    /// Nil for an X25519 key, which cannot sign.
    package init?(_ key: RawPublicKey) {
        guard let type = key.algorithm.sshType else { return nil }
        self.key = key
        self.type = type
    }

    package init(blob: [UInt8]) throws {
        var reader = ByteReader(blob)
        let type = try reader.text()
        try self.init(type: type, from: &reader)
        try reader.expectEnd()
    }

    /// Reads the fields that follow a key's type.
    init(type: String, from reader: inout ByteReader) throws {
        self.type = type
        if type == "ssh-rsa" {
            let exponent = try reader.mpint()
            key = try RawPublicKey(modulus: reader.mpint(), exponent: exponent)
        } else {
            let curves: [RawPublicKey.Algorithm] = [.ed25519, .p256, .p384]
            guard let algorithm = Self.fidoTypes[type] ?? curves.first(where: { $0.sshType == type }),
                try !algorithm.isECDSA || reader.text() == algorithm.sshCurve
            else { throw MalformedBytes() }
            key = try RawPublicKey(algorithm, point: reader.string())
        }
        if Self.fidoTypes[type] != nil { application = try reader.string() }
    }

    package var blob: [UInt8] {
        if key.algorithm.isRSA { return string(type) + mpint(key.exponent) + mpint(key.value) }
        let curve = key.algorithm.isECDSA ? string(key.algorithm.sshCurve) : []
        return string(type) + curve + string(key.value) + (application.map(string) ?? [])
    }

    package func line(comment: String) -> String { "\(type) \(Base64.encode(blob)) \(comment)" }

    /// One of this key's signatures, as SSH writes it.
    package func encode(_ signature: Signature, rsaHash: Hash) -> [UInt8] {
        let numbers = signature.raw.pieces(of: key.algorithm.byteCount).flatMap(mpint)
        return string(signatureType(rsaHash)) + string(key.algorithm.isECDSA ? numbers : signature.raw)
    }

    /// `signature` is as SSH writes it. One by RSA with SHA-1 does not count.
    func verifies(_ signature: [UInt8], of message: [UInt8]) throws -> Bool {
        var reader = ByteReader(signature)
        guard let name = try? reader.text(), var raw = try? reader.string(),
            let flagsAndCounter = try? reader.bytes(application == nil ? 0 : 5), reader.isAtEnd,
            let hash = [Hash.sha256, .sha512].first(where: { signatureType($0) == name })
        else { return false }
        let width = key.algorithm.byteCount
        if key.algorithm.isECDSA {
            var numbers = ByteReader(raw)
            guard let r = try? numbers.mpint(width: width), let s = try? numbers.mpint(width: width),
                numbers.isAtEnd, r.count == width, s.count == width
            else { return false }
            raw = r + s
        } else if key.algorithm.isRSA {
            // Some signers leave leading zeros out (RFC 8332, section 3).
            raw = repeatElement(0, count: max(0, width - raw.count)) + raw
        }
        guard let application else { return try key.verifies(raw, of: .message(message), rsaHash: hash) }
        let signed = try Hash.sha256.digest(application) + flagsAndCounter + Hash.sha256.digest(message)
        return try key.verifies(raw, of: .message(signed))
    }

    private func signatureType(_ rsaHash: Hash) -> String {
        key.algorithm.isRSA ? "rsa-sha2-\(rsaHash.size * 8)" : type
    }
}

extension RawPublicKey.Algorithm {
    fileprivate var sshCurve: String { "nistp\(byteCount * 8)" }

    fileprivate var sshType: String? {
        switch self {
        case .ed25519: "ssh-ed25519"
        case .p256, .p384: "ecdsa-sha2-\(sshCurve)"
        case .rsa: "ssh-rsa"
        case .x25519: nil
        }
    }
}
