import Bytes
import LibCrypto

extension CredentialTemplate {
    private static let hashes: [String: Hash] = ["SHA1": .sha1, "SHA256": .sha256, "SHA512": .sha512]

    /// The accounts of an `otpauth://`, a `steam://` or an `otpauth-migration://` URI. `name` replaces that of the only one.
    package static func all(inURI uri: String, name: String? = nil) throws(Flaw) -> [CredentialTemplate] {
        let text = Array(uri.unmarked.utf8).trimmed
        guard !text.contains(where: { $0 < 0x20 }) else { throw Flaw("it has several lines, or a control character") }
        let halves = text.split(separator: UInt8(ascii: "?"), maxSplits: 1, omittingEmptySubsequences: false)
        let path = halves[0].split(separator: UInt8(ascii: "/"), maxSplits: 3, omittingEmptySubsequences: false)
        let start = path.prefix(3).map { String(decoding: $0, as: UTF8.self).lowercased() }
        let query = try Query(halves.count > 1 ? halves[1] : [])
        switch start.count == 3 && start[1].isEmpty ? start[0] : "" {
        case "otpauth-migration:":
            return try GoogleExport.accounts(inBase64: query.text("data") ?? "", name: name)
        case "steam:":
            let secret = try secret(fromBase32: Query.unescape(path[2]))
            return [
                try Self(
                    label: name ?? "account", issuer: nil, secret: secret, period: Credential.usualPeriod, isSteam: true
                )
            ]
        case "otpauth:" where ["totp", "hotp", "steam"].contains(start[2]):
            return [
                try Self(type: start[2], label: Query.unescape(path.count > 3 ? path[3] : []), query: query, name: name)
            ]
        default:
            throw Flaw(
                "it begins with none of otpauth://totp/, otpauth://hotp/, otpauth-migration:// and steam://; a bare secret goes in secret"
            )
        }
    }

    private init(type: String, label: String, query: Query, name: String?) throws(Flaw) {
        let encoder = try query.text("encoder")
        let issuer = try query.text("issuer")
        // A new name must not turn Steam's codes into digits.
        let losesSteam = name != nil && (issuer == Credential.steamIssuer || label.hasPrefix("Steam:"))
        let period = type == "hotp" ? nil : try query.number("period", in: Credential.periods) ?? Credential.usualPeriod
        try self.init(
            label: name ?? label, issuer: name == nil ? issuer : nil,
            secret: Self.secret(fromBase32: query.text("secret") ?? ""), period: period,
            isSteam: type == "steam" || encoder?.lowercased() == "steam" || losesSteam)
        guard let hash = Self.hashes[try query.text("algorithm")?.uppercased().filter({ $0 != "-" }) ?? "SHA1"] else {
            throw Flaw("its algorithm is none of SHA1, SHA256 and SHA512")
        }
        self.hash = hash
        // No key stores five digits, and Steam's five characters do not depend on the number.
        digits = max(6, try query.number("digits", in: (credential.isSteam ? 5 : 6)...8) ?? 6)
        counter = type == "hotp" ? try query.number("counter", in: 0...Int(UInt32.max)) ?? 0 : 0
    }
}
