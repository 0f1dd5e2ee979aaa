import Bytes
import LibCrypto

/// An account that a key is to store.
package struct CredentialTemplate: Sendable {
    /// What is wrong with a URI or a secret, to follow "but". It quotes nothing, since any part may be the secret.
    package struct Flaw: Error {
        package let problem: String

        init(_ problem: String) { self.problem = problem }
    }

    private static let maxNameLength = 64

    package let credential: Credential
    let secret: [UInt8]
    var hash = Hash.sha1
    var digits = 6
    var counter = 0

    /// `label` is `[issuer:]account`. A nil period is HOTP.
    init(label: String, issuer: String?, secret: [UInt8], period: Int?, isSteam: Bool = false) throws(Flaw) {
        guard !secret.isEmpty else { throw Flaw("it has no secret") }
        guard !(label + (issuer ?? "")).utf8.contains(where: { $0 < 0x20 }) else {
            throw Flaw("it has a control character in a name")
        }
        self.secret = secret
        let name = try Self.name(label: label, issuer: issuer, period: period, isSteam: isSteam)
        credential = Credential(rawName: name, kind: period == nil ? .hotp : .totp)
    }

    /// From a secret as a site shows it beside its QR code: TOTP with SHA-1, six digits and 30 s.
    package init(name: String, secret: [UInt8]) throws(Flaw) {
        try self.init(label: name, issuer: nil, secret: secret, period: Credential.usualPeriod)
    }

    private static func name(label: String, issuer named: String?, period: Int?, isSteam: Bool) throws(Flaw) -> [UInt8]
    {
        let colon = UInt8(ascii: ":")
        // An issuer's own colons do not end it.
        let prefix = named.flatMap { label.utf8.starts(with: "\($0):".utf8) ? $0.utf8.count : nil }
        let bytes = Array(label.utf8)
        let parts =
            prefix.map { [bytes[..<$0], bytes[($0 + 1)...]] }
            ?? bytes.split(separator: colon, maxSplits: 1, omittingEmptySubsequences: false)
        let holder = Array(parts[parts.count - 1]).trimmed
        guard !holder.isEmpty else { throw Flaw("it names no account") }
        let given = (named.map { Array($0.utf8) } ?? (parts.count == 2 ? Array(parts[0]) : [])).trimmed
        // Programs know a Steam account by nothing but its issuer.
        let issuer = isSteam ? Array(Credential.steamIssuer.utf8) : given
        var name = issuer.isEmpty ? holder : issuer + [colon] + holder
        // A name that only looks as if it began with a period would get wrong codes.
        if let period, period != Credential.usualPeriod || Credential.periodPrefix(of: name) != nil {
            name = "\(period)/".utf8 + name
        }
        guard name.count <= maxNameLength else {
            throw Flaw("its issuer and account make \(name.count) bytes, and a key stores \(maxNameLength)")
        }
        return name
    }

    /// In either case, with or without padding, and grouped in any way.
    package static func secret(fromBase32 text: String) throws(Flaw) -> [UInt8] {
        let alphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".utf8)
        var bytes: [UInt8] = []
        var bits = 0
        var count = 0
        for character in text.unmarked.filter({ !$0.isWhitespace && !"-=".contains($0) }).utf8 {
            let isLowercase = (UInt8(ascii: "a")...UInt8(ascii: "z")).contains(character)
            guard let value = alphabet.firstIndex(of: isLowercase ? character - 0x20 : character) else {
                throw Flaw("its secret is not base32, which has A to Z and 2 to 7")
            }
            bits = (bits << 5 | value) & 0xFFFF
            count += 5
            if count >= 8 {
                count -= 8
                bytes.append(UInt8(bits >> count & 0xFF))
            }
        }
        guard !bytes.isEmpty else { throw Flaw("it has no secret") }
        guard count < 5 else { throw Flaw("its secret has a character too many or too few") }
        return bytes
    }
}
