import Bytes
import KeyModels
import SmartCard

/// Listing accounts, and computing their codes.
extension OATHCard {
    /// An account, with all that the key tells of it unasked.
    struct Entry: Equatable {
        let credential: Credential
        var touch = CardCommand.Touch.never
        /// A Nitrokey's own PIN, which is not the password.
        var isBehindPIN = false
        var code: String?
    }

    package func credentials() throws -> [Credential] { try list().map(\.credential) }

    /// All accounts, with the codes that one command gives without a touch or a count.
    func survey(at time: Int) throws -> [Entry] {
        guard try !model().has(.oathSecretsApp) else { return try list() }
        let command = Command.calculateAll(at: time)
        let answer = try applet.sendExpectingSuccess(command)
        return try command.parsing {
            let objects = try TLV.list(answer)
            guard objects.count.isMultiple(of: 2) else { throw MalformedBytes() }
            return try stride(from: 0, to: objects.count, by: 2).map { index in
                let name = try objects[index].expecting(0x71).value
                let value = objects[index + 1]
                switch value.tag {
                // The key does not tell whether an HOTP account needs a touch.
                case 0x77: return Entry(credential: Credential(rawName: name, kind: .hotp), touch: .possible)
                case 0x7C: return Entry(credential: Credential(rawName: name, kind: .totp), touch: .certain)
                default:
                    let credential = Credential(rawName: name, kind: .totp)
                    // The one challenge is wrong for another period, and Steam needs more than the digits.
                    let isRight = credential.period == Credential.usualPeriod && !credential.isSteam
                    return Entry(credential: credential, code: isRight ? try OneTimeCode(response: value).digits : nil)
                }
            }
        }
    }

    func calculate(_ entry: Entry, at time: Int) throws -> String {
        guard !entry.isBehindPIN else {
            throw CardError(
                .unavailable,
                "This account is behind the Nitrokey's own PIN, which cardpipe does not send. Use nitropy.")
        }
        // A YubiKey cuts a truncated number to its digits. A Nitrokey does not, and has no other form.
        let isTruncated = try !entry.credential.isSteam || model().has(.oathSecretsApp)
        let command = Command.calculate(entry.credential, at: time, isTruncated: isTruncated).awaiting(entry.touch)
        let answer = try applet.sendExpectingSuccess(command)
        return try command.parsing { try OneTimeCode(response: TLV(parsing: answer)).text(for: entry.credential) }
    }

    private func list() throws -> [Entry] {
        let hasProperties = try model().has(.oathSecretsApp)
        let command = Command.list(withProperties: hasProperties)
        let answer = try applet.sendExpectingSuccess(command)
        return try command.parsing {
            try TLV.list(answer).compactMap { object in
                var value = try object.expecting(0x72).value[...]
                guard let code = value.popFirst(), let properties = hasProperties ? value.popLast() : 0 else {
                    throw MalformedBytes()
                }
                guard let kind = Credential.Kind.allCases.first(where: { $0.code == code & 0xF0 }) else {
                    // A Nitrokey also lists its passwords, which have no codes.
                    if hasProperties { return nil }
                    throw MalformedBytes()
                }
                return Entry(
                    credential: Credential(rawName: Array(value), kind: kind),
                    touch: properties & 0x01 == 0 ? .never : .certain,
                    isBehindPIN: properties & 0x02 != 0)
            }
        }
    }
}
