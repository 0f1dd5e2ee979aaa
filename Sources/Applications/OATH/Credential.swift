import Bytes

/// An account as the card lists it. All but its type is packed into its name: `[period/][issuer:]account`.
package struct Credential: Equatable, Sendable {
    package enum Kind: String, CaseIterable, Sendable {
        case totp, hotp

        var code: UInt8 { self == .hotp ? 0x10 : 0x20 }
    }

    static let steamIssuer = "Steam"
    static let usualPeriod = 30
    static let periods = 1...86_400

    let rawName: [UInt8]
    package let kind: Kind
    /// In seconds. Nil for HOTP.
    package let period: Int?
    package let issuer: String?
    package let holder: String

    init(rawName: [UInt8], kind: Kind) {
        self.rawName = rawName
        self.kind = kind
        var rest = rawName[...]
        if kind == .totp, let (period, length) = Self.periodPrefix(of: rawName) {
            self.period = period
            rest = rest.dropFirst(length)
        } else {
            period = kind == .totp ? Self.usualPeriod : nil
        }
        let parts = rest.split(separator: UInt8(ascii: ":"), maxSplits: 1, omittingEmptySubsequences: false)
        let hasIssuer = parts.count == 2 && !parts[0].isEmpty && !parts[1].isEmpty
        issuer = hasIssuer ? String(decoding: parts[0], as: UTF8.self) : nil
        holder = String(decoding: hasIssuer ? parts[1] : rest, as: UTF8.self)
    }

    package var name: String { String(decoding: rawName, as: UTF8.self) }

    /// A key stores no mark for Steam's codes, so programs go by the issuer, as ykman does.
    var isSteam: Bool { kind == .totp && issuer == Self.steamIssuer }

    /// By bytes: the card tells apart spellings that are equal to Swift.
    func isNamed(_ name: String) -> Bool { self.name.utf8.elementsEqual(name.utf8) }

    static func periodPrefix(of name: [UInt8]) -> (period: Int, length: Int)? {
        let digits = name.prefix(while: \.isASCIIDigit)
        guard name.dropFirst(digits.count).first == UInt8(ascii: "/"),
            let period = Int(String(decoding: digits, as: UTF8.self)), periods.contains(period)
        else { return nil }
        return (period, digits.count + 1)
    }
}
