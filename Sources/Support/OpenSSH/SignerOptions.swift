import Bytes
import Posix

/// The options of a key's line that limit which signatures count, as `ssh-keygen -Y verify` obeys them.
package struct SignerOptions: Sendable {
    private var isAuthority = false
    private var isRevoked = false
    private var namespacePatterns: [ArraySlice<UInt8>]?
    /// In Unix seconds.
    private var validAfter: Int?
    private var validBefore: Int?

    /// Those of a key that comes without any.
    package init() {}

    /// An option that is not known is an error, unless the word `mayHaveOthers`.
    init(parsing word: ArraySlice<UInt8>, mayHaveOthers: Bool) throws(SSHKeyLine.Flaw) {
        var seen: Set<String> = []
        for option in word.splitOutsideQuotes(where: { $0 == UInt8(ascii: ",") }) {
            let parts = option.split(separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            let name = String(decoding: parts[0], as: UTF8.self).lowercased()
            switch (name, parts.dropFirst().first) {
            // Those with an @ are the markers of known_hosts.
            case ("cert-authority", nil), ("@cert-authority", nil): isAuthority = true
            case ("@revoked", nil): isRevoked = true
            case ("namespaces", let value?):
                namespacePatterns = try Self.unquoted(value, of: name).split(separator: UInt8(ascii: ","))
            case ("valid-after", let value?): validAfter = try Self.time(value, of: name)
            case ("valid-before", let value?), ("expiry-time", let value?):
                validBefore = min(try Self.time(value, of: name), validBefore ?? .max)
            case _ where mayHaveOthers: continue
            default:
                throw .init(
                    problem:
                        "its line has an option other than cert-authority, namespaces, valid-after and valid-before")
            }
            guard seen.insert(name).inserted else { throw .init(problem: "its line gives \(name) twice") }
        }
    }

    /// Why a signature by the key does not count, as a sentence. `namespace` is nil for one that is no SSHSIG.
    package func objection(toNamespace namespace: String?, at time: Int) -> String? {
        if isRevoked { return "The key's line marks it as revoked." }
        if isAuthority { return "The key's line marks it as cert-authority, so its own signatures do not count." }
        if let validAfter, time < validAfter { return "The key is not valid yet, by its line's valid-after." }
        if let validBefore, time > validBefore { return "The key has expired, by the date in its line." }
        guard allows(namespace) else { return "The key's line limits it to other namespaces." }
        return nil
    }

    /// PATTERNS in ssh_config(5): one must match, and none of those that begin with `!`.
    private func allows(_ namespace: String?) -> Bool {
        guard let namespacePatterns else { return true }
        guard let name = namespace.map({ Array($0.utf8) }) else { return false }
        let negation = UInt8(ascii: "!")
        let matching = namespacePatterns.filter { Self.matches(name, $0.dropFirst($0.first == negation ? 1 : 0)) }
        return !matching.isEmpty && !matching.contains { $0.first == negation }
    }

    /// With `*` and `?`, and without backtracking: `fits[n]` says whether the pattern so far matches the first n bytes.
    private static func matches(_ text: [UInt8], _ pattern: ArraySlice<UInt8>) -> Bool {
        var fits = [true] + text.map { _ in false }
        for symbol in pattern {
            if symbol == UInt8(ascii: "*") {
                for index in text.indices where fits[index] { fits[index + 1] = true }
            } else {
                fits = [false] + text.indices.map { fits[$0] && (symbol == UInt8(ascii: "?") || symbol == text[$0]) }
            }
        }
        return fits[text.count]
    }

    private static func unquoted(_ value: ArraySlice<UInt8>, of name: String) throws(SSHKeyLine.Flaw) -> ArraySlice<
        UInt8
    > {
        let quote = UInt8(ascii: "\"")
        guard value.count >= 2, value.first == quote, value.last == quote else {
            throw .init(problem: "the value of its line's \(name) is not in straight double quotes")
        }
        return value.dropFirst().dropLast()
    }

    /// YYYYMMDD or YYYYMMDDHHMM[SS], in local time unless Z or UTC follows.
    private static func time(_ value: ArraySlice<UInt8>, of name: String) throws(SSHKeyLine.Flaw) -> Int {
        let text = try unquoted(value, of: name)
        let digits = Array(text.prefix(while: \.isASCIIDigit))
        let zone = String(decoding: text.dropFirst(digits.count), as: UTF8.self).uppercased()
        let pairs = digits.pieces(of: 2).map { $0.reduce(0) { $0 * 10 + Int($1 - UInt8(ascii: "0")) } } + [0, 0, 0]
        guard [8, 12, 14].contains(digits.count), ["", "Z", "UTC"].contains(zone),
            let time = unixTime(
                year: pairs[0] * 100 + pairs[1], month: pairs[2], day: pairs[3], hour: pairs[4], minute: pairs[5],
                second: pairs[6], isUTC: !zone.isEmpty)
        else {
            throw .init(problem: "its line's \(name) is not a date as YYYYMMDD or YYYYMMDDHHMM[SS], with or without Z")
        }
        return time
    }
}
