import Bytes
import Posix
import SmartCard

package struct Code: Sendable {
    package let credential: Credential
    /// Nil for an HOTP or a touch account that was not named.
    package var digits: String?
    /// In Unix seconds. Nil for HOTP.
    package var validUntil: Int?
}

/// One request for codes. It moves an HOTP counter once, however often the account is named.
package struct CodeRequest {
    /// The HOTP codes that have been computed, by name. They outlast a removal, since their counters have moved.
    private final class CountedCodes {
        var byName: [[UInt8]: String] = [:]
    }

    private typealias Entry = (code: Code, needsTouch: Bool)

    private let names: [String]?
    private let time: Int?

    /// Without `names` it is for all accounts. Without a `time` it is for the moment at which the card is there.
    package init(names: [String]?, time: Int?) {
        self.names = names
        self.time = time
    }

    package func run(on card: OATHCard) throws -> [Code] {
        let time = time ?? unixTime()
        var entries = try chosen(from: Self.survey(card, at: time))
        // HOTP comes last, so that no other account's failure wastes its code.
        for kind in [Credential.Kind.totp, .hotp] {
            for (index, (code, needsTouch)) in entries.enumerated()
            where code.credential.kind == kind && code.digits == nil {
                guard names != nil || (kind == .totp && !needsTouch) else { continue }
                entries[index].code.digits = try calculate(code.credential, needsTouch: needsTouch, on: card, at: time)
            }
        }
        return entries.map { code, _ in
            let end = code.credential.period.map { (time / $0 + 1) * $0 }
            return Code(credential: code.credential, digits: code.digits, validUntil: code.digits == nil ? nil : end)
        }
    }

    private func chosen(from all: [Entry]) throws -> [Entry] {
        try names?.enumerated().map { index, name in
            guard let entry = all.first(where: { $0.code.credential.isNamed(name) }) else {
                throw CardError(
                    .notFound, "The key has no account of the name at index \(index). oath.list shows the names.")
            }
            return entry
        } ?? all
    }

    private func calculate(_ credential: Credential, needsTouch: Bool, on card: OATHCard, at time: Int) throws -> String
    {
        func ask(_ touch: CardCommand.Touch) throws -> String {
            let command = Command.calculate(credential, at: time).awaiting(touch)
            let answer = try card.applet.sendExpectingSuccess(command)
            return try command.parsing { try Self.digits(of: TLV(parsing: answer)) }
        }
        guard credential.kind == .hotp else { return try ask(needsTouch ? .certain : .never) }
        let counted = card.applet.connection.perCard.note(CountedCodes.init)
        if let code = counted.byName[credential.rawName] { return code }
        // The card does not tell whether an HOTP account needs a touch.
        let code = try withoutResuming(because: "An HOTP code is never computed twice: its counter may have moved.") {
            try ask(.possible)
        }
        counted.byName[credential.rawName] = code
        return code
    }

    /// All accounts, with the codes that come without a touch or a count.
    private static func survey(_ card: OATHCard, at time: Int) throws -> [Entry] {
        let command = Command.calculateAll(at: time)
        let answer = try card.applet.sendExpectingSuccess(command)
        return try command.parsing {
            var reader = ByteReader(answer)
            var entries: [Entry] = []
            while !reader.isAtEnd {
                let name = try TLV(from: &reader).expecting(0x71).value
                let value = try TLV(from: &reader)
                let credential = Credential(rawName: name, kind: value.tag == 0x77 ? .hotp : .totp)
                // The one challenge is wrong for an account with another period.
                let hasCode = value.tag != 0x7C && credential.period == Credential.usualPeriod
                entries.append(
                    (Code(credential: credential, digits: hasCode ? try digits(of: value) : nil), value.tag == 0x7C))
            }
            return entries
        }
    }

    private static func digits(of truncated: TLV) throws -> String {
        var reader = ByteReader(try truncated.expecting(0x76).value)
        let count = Int(try reader.byte())
        let number = try reader.integer(bytes: 4) & 0x7FFF_FFFF
        guard (1...10).contains(count) else { throw MalformedBytes() }
        return String((String(repeating: "0", count: count) + String(number)).suffix(count))
    }
}
