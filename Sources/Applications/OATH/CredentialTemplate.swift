import Bytes
import LibCrypto

/// What an `otpauth://` URI asks a card to store.
package struct CredentialTemplate: Sendable {
    /// What is wrong with a URI, to follow "but". It quotes nothing of it, since any part may be the secret.
    package struct Flaw: Error {
        package let problem: String
        init(_ problem: String) { self.problem = problem }
    }

    private static let maxNameLength = 64
    private static let hashes: [String: Hash] = ["SHA1": .sha1, "SHA256": .sha256, "SHA512": .sha512]

    package let credential: Credential
    let secret: [UInt8]
    let hash: Hash
    let digits: Int
    let counter: Int

    package init(uri: String) throws(Flaw) {
        let text = Array(uri.utf8).trimmed
        let halves = text.split(separator: UInt8(ascii: "?"), maxSplits: 1, omittingEmptySubsequences: false)
        let path = halves[0].split(separator: UInt8(ascii: "/"), maxSplits: 3, omittingEmptySubsequences: false)
        let start = path.prefix(3).map { String(decoding: $0, as: UTF8.self).lowercased() }
        guard start[0] != "otpauth-migration:" else {
            throw Flaw("it is Google Authenticator's export, which holds several accounts in a format of its own")
        }
        guard start.count == 3, start[0] == "otpauth:", start[1].isEmpty, let kind = Credential.Kind(rawValue: start[2])
        else {
            throw Flaw("it begins with neither otpauth://totp/ nor otpauth://hotp/")
        }
        guard !text.contains(where: { $0 < 0x20 }) else { throw Flaw("it has several lines, or a control character") }
        let query = try Query(halves.count > 1 ? halves[1] : [])
        secret = try Self.secret(fromBase32: query.text("secret") ?? "")
        guard let hash = Self.hashes[try query.text("algorithm")?.uppercased().filter { $0 != "-" } ?? "SHA1"] else {
            throw Flaw("its algorithm is none of SHA1, SHA256 and SHA512")
        }
        self.hash = hash
        digits = try query.number("digits", in: 6...8) ?? 6
        counter = kind == .hotp ? try query.number("counter", in: 0...Int(UInt32.max)) ?? 0 : 0
        let period = kind == .totp ? try query.number("period", in: Credential.periods) ?? Credential.usualPeriod : nil
        let label = try Query.unescape(path.count > 3 ? path[3] : [])
        credential = Credential(
            rawName: try Self.name(label: label, issuer: query.text("issuer"), period: period), kind: kind)
    }

    private static func name(label: String, issuer named: String?, period: Int?) throws(Flaw) -> [UInt8] {
        let colon = UInt8(ascii: ":")
        // An issuer's own colons do not end it.
        let prefix = named.flatMap { label.utf8.starts(with: "\($0):".utf8) ? $0.utf8.count : nil }
        let bytes = Array(label.utf8)
        let parts =
            prefix.map { [bytes[..<$0], bytes[($0 + 1)...]] }
            ?? bytes.split(separator: colon, maxSplits: 1, omittingEmptySubsequences: false)
        let holder = Array(parts[parts.count - 1]).trimmed
        guard !holder.isEmpty else { throw Flaw("it names no account before its question mark") }
        let issuer = (named.map { Array($0.utf8) } ?? (parts.count == 2 ? Array(parts[0]) : [])).trimmed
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

    private static func secret(fromBase32 text: String) throws(Flaw) -> [UInt8] {
        let alphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".utf8)
        var bytes: [UInt8] = []
        var bits = 0
        var count = 0
        for character in text.utf8 where !" -=".utf8.contains(character) {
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

/// The part of a URI after its question mark.
private struct Query {
    typealias Flaw = CredentialTemplate.Flaw

    private var values: [String: [ArraySlice<UInt8>]] = [:]

    init(_ text: ArraySlice<UInt8>) throws(Flaw) {
        let spaced = text.map { $0 == UInt8(ascii: "+") ? UInt8(ascii: " ") : $0 }
        for pair in spaced.split(separator: UInt8(ascii: "&")) {
            let sides = pair.split(separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            let name = String(decoding: sides[0], as: UTF8.self).lowercased()
            // Passing over amp;digits or amp;period would give wrong codes.
            guard !name.hasPrefix("amp;") else { throw Flaw("it has &amp; for &, as a web page's source does") }
            if sides.count == 2, !sides[1].isEmpty { values[name, default: []].append(sides[1]) }
        }
    }

    func text(_ name: String) throws(Flaw) -> String? {
        guard let given = values[name] else { return nil }
        guard Set(given).count == 1 else { throw Flaw("it gives its \(name) twice") }
        return try Self.unescape(given[0])
    }

    func number(_ name: String, in range: ClosedRange<Int>) throws(Flaw) -> Int? {
        guard let text = try text(name) else { return nil }
        guard let number = Int(text), range.contains(number) else {
            throw Flaw("its \(name) is not a number from \(range.lowerBound) to \(range.upperBound)")
        }
        return number
    }

    static func unescape(_ text: ArraySlice<UInt8>) throws(Flaw) -> String {
        var rest = text
        var bytes: [UInt8] = []
        while let byte = rest.popFirst() {
            guard byte == UInt8(ascii: "%") else {
                bytes.append(byte)
                continue
            }
            guard let escaped = Hex.decode(digits: Array(rest.prefix(2))), escaped.count == 1 else {
                throw Flaw("it has a % without two hex digits")
            }
            bytes += escaped
            rest = rest.dropFirst(2)
        }
        guard let decoded = String(validating: bytes, as: UTF8.self), !bytes.contains(where: { $0 < 0x20 }) else {
            throw Flaw("it escapes a control character, or bytes that are not UTF-8")
        }
        return decoded
    }
}
