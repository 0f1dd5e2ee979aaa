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

    private let names: [String]?
    private let time: Int?

    /// Without `names` it is for all accounts. Without a `time` it is for the moment at which the card is there.
    package init(names: [String]?, time: Int?) {
        self.names = names
        self.time = time
    }

    package func run(on card: OATHCard) throws -> [Code] {
        let time = time ?? unixTime()
        let all = try card.survey(at: time)
        var entries = try names?.enumerated().map { try Self.entry(named: $1, at: $0, in: all) } ?? all
        // HOTP comes last, so that no other account's failure wastes its code.
        for kind in [Credential.Kind.totp, .hotp] {
            for (index, entry) in entries.enumerated() where entry.credential.kind == kind && entry.code == nil {
                guard names != nil || (kind == .totp && entry.touch == .never && !entry.isBehindPIN) else { continue }
                entries[index].code = try code(of: entry, on: card, at: time)
            }
        }
        return entries.map { entry in
            let end = entry.credential.period.map { (time / $0 + 1) * $0 }
            return Code(credential: entry.credential, digits: entry.code, validUntil: entry.code == nil ? nil : end)
        }
    }

    /// A whole name, or else a part of just one, in any case.
    private static func entry(named name: String, at index: Int, in all: [OATHCard.Entry]) throws -> OATHCard.Entry {
        if let exact = all.first(where: { $0.credential.isNamed(name) }) { return exact }
        let part = Array(name.lowercased())
        let fitting = all.filter { entry in
            let whole = Array(entry.credential.name.lowercased())
            return whole.indices.contains { whole[$0...].starts(with: part) }
        }
        let wholeFits = fitting.filter { $0.credential.name.lowercased() == name.lowercased() }
        if let only = [wholeFits, fitting].first(where: { $0.count == 1 })?.first { return only }
        guard fitting.isEmpty else {
            throw CardError(
                .badParam("names"),
                "The name at index \(index) fits \(fitting.count) accounts. oath.list shows their whole names.")
        }
        throw CardError(.notFound, "The key has no account of the name at index \(index). oath.list shows the names.")
    }

    private func code(of entry: OATHCard.Entry, on card: OATHCard, at time: Int) throws -> String {
        let credential = entry.credential
        guard credential.kind == .hotp else { return try card.calculate(entry, at: time) }
        let counted = card.applet.connection.perCard.note(CountedCodes.init)
        if let code = counted.byName[credential.rawName] { return code }
        let code = try withoutResuming(because: "An HOTP code is never computed twice: its counter may have moved.") {
            try card.calculate(entry, at: time)
        }
        counted.byName[credential.rawName] = code
        return code
    }
}
