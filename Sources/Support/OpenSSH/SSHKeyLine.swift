import Bytes

/// A line of a `.pub` file, of `authorized_keys` or of `allowed_signers`: a key, and what may stand before it.
package struct SSHKeyLine: Sendable {
    /// What is wrong with a line, to follow "but".
    package struct Flaw: Error {
        package let problem: String
    }

    package let key: SSHKey
    package let options: SignerOptions

    /// The lines that hold a key of a known kind.
    package static func all(in text: String) throws(Flaw) -> [SSHKeyLine] {
        let unmarked = text.unicodeScalars.first == "\u{FEFF}" ? text.utf8.dropFirst(3) : text.utf8[...]
        var found: [SSHKeyLine] = []
        for line in Array(unmarked).split(whereSeparator: { $0 == 0x0A || $0 == 0x0D }) {
            if let entry = try SSHKeyLine(line) { found.append(entry) }
        }
        return found
    }

    /// `[principals] [options] type key [comment]`, as ssh-keygen(1) and sshd(8) have it.
    private init?(_ line: ArraySlice<UInt8>) throws(Flaw) {
        let words = line.splitOutsideQuotes { $0 <= 0x20 }
        guard words.first?.first != UInt8(ascii: "#"),
            let (place, key) = words.enumerated().lazy.compactMap(Self.key).first
        else { return nil }
        self.key = key
        let leading = words[..<max(0, place - 1)]
        switch leading.count {
        case 0: options = SignerOptions()
        // Principals, or the options of authorized_keys, most of which limit only a login.
        case 1: options = try SignerOptions(parsing: leading[0], mayHaveOthers: true)
        case 2 where leading[0].first == UInt8(ascii: "@"):
            options = try SignerOptions(parsing: leading[0], mayHaveOthers: false)
        case 2: options = try SignerOptions(parsing: leading[1], mayHaveOthers: false)
        default:
            throw Flaw(
                problem: "its line has more than principals and options before the key; options are joined by commas")
        }
    }

    private static func key(at place: Int, in word: ArraySlice<UInt8>) -> (Int, SSHKey)? {
        (try? SSHKey(blob: Base64.decode(Array(word)))).map { (place, $0) }
    }
}

extension ArraySlice<UInt8> {
    /// Empty parts are left out. `\"` does not end a quotation.
    func splitOutsideQuotes(where isSeparator: (UInt8) -> Bool) -> [Self] {
        var isQuoted = false
        var previous: UInt8 = 0
        return split { byte in
            defer { previous = byte }
            if byte == UInt8(ascii: "\""), previous != UInt8(ascii: "\\") { isQuoted.toggle() }
            return !isQuoted && isSeparator(byte)
        }
    }
}
