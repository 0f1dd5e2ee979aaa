import Bytes
import LibCrypto

/// What a QR code of Google Authenticator's export holds: a protocol buffer, with the fields that Aegis reads.
enum GoogleExport {
    typealias Flaw = CredentialTemplate.Flaw

    /// The fields of one message, by their numbers.
    private struct Message {
        var numbers: [Int: UInt64] = [:]
        var strings: [Int: [[UInt8]]] = [:]

        init(_ bytes: [UInt8]) throws(MalformedBytes) {
            var reader = ByteReader(bytes)
            while !reader.isAtEnd {
                let key = try reader.varint()
                let field = Int(truncatingIfNeeded: key >> 3)
                switch key & 7 {
                case 0: numbers[field] = try reader.varint()
                case 2: strings[field, default: []].append(try reader.bytes(Int(clamping: reader.varint())))
                case 1, 5: _ = try reader.bytes(key & 7 == 1 ? 8 : 4)
                default: throw MalformedBytes()
                }
            }
        }
    }

    static func accounts(inBase64 text: String, name: String?) throws(Flaw) -> [CredentialTemplate] {
        // A plus that was not escaped has become a space.
        let standard: [Character: Character] = [" ": "+", "-": "+", "_": "/"]
        let digits = Array(String(text.filter { $0 != "=" }.map { standard[$0] ?? $0 }).utf8)
        guard let export = try? Message(Base64.decode(digits, padded: false)),
            let accounts = try? export.strings[1]?.map(Message.init)
        else { throw Flaw("its data is cut short, damaged or empty") }
        guard name == nil || accounts.count == 1 else {
            throw Flaw("it has \(accounts.count) accounts, and name can stand for only one")
        }

        var templates: [CredentialTemplate] = []
        var names: Set<[UInt8]> = []
        for (index, account) in accounts.enumerated() {
            do {
                templates.append(try template(account, name: name))
                guard names.insert(templates[index].credential.rawName).inserted else {
                    throw Flaw("it has an earlier one's name")
                }
            } catch {
                throw Flaw("for account \(index + 1) of \(accounts.count), \((error as? Flaw)?.problem ?? "")")
            }
        }
        return templates
    }

    /// Zero, or no value, means TOTP with SHA-1 and six digits.
    private static func template(_ account: Message, name: String?) throws(Flaw) -> CredentialTemplate {
        func text(_ field: Int) throws(Flaw) -> String {
            guard let text = String(validating: account.strings[field]?.last ?? [], as: UTF8.self) else {
                throw Flaw("its name is not UTF-8")
            }
            return text
        }
        func choice<Value>(_ field: Int, _ values: [Value], else problem: String) throws(Flaw) -> Value {
            let index = Int(clamping: account.numbers[field] ?? 0)
            guard values.indices.contains(index) else { throw Flaw(problem) }
            return values[index]
        }
        let label = try text(2)
        let issuer = try text(3)
        let isHOTP = try choice(6, [false, true, false], else: "its type is neither HOTP nor TOTP")
        var template = try CredentialTemplate(
            label: name ?? (label.isEmpty ? issuer : label), issuer: name != nil || issuer.isEmpty ? nil : issuer,
            secret: account.strings[1]?.last ?? [], period: isHOTP ? nil : Credential.usualPeriod,
            isSteam: issuer == Credential.steamIssuer)
        template.hash = try choice(
            4, [.sha1, .sha1, .sha256, .sha512], else: "its hash is MD5 or unknown, which no key has")
        template.digits = try choice(5, [6, 6, 8], else: "its number of digits is unknown")
        guard let counter = UInt32(exactly: isHOTP ? account.numbers[7] ?? 0 : 0) else {
            throw Flaw("its counter is too large")
        }
        template.counter = Int(counter)
        return template
    }
}

extension ByteReader {
    fileprivate mutating func varint() throws(MalformedBytes) -> UInt64 {
        var value: UInt64 = 0
        for shift in stride(from: 0, to: 70, by: 7) {
            let byte = try byte()
            value |= UInt64(byte & 0x7F) << shift
            if byte & 0x80 == 0 { return value }
        }
        throw MalformedBytes()
    }
}
