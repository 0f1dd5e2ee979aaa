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
        var found: [SSHKeyLine] = []
        for line in Array(text.unmarked.utf8).split(whereSeparator: { $0 == 0x0A || $0 == 0x0D }) {
            if let entry = try SSHKeyLine(line) { found.append(entry) }
        }
        return found
    }

    /// The keys between the markers of RFC 4716, as PuTTY saves them.
    static func all(inRFC4716 text: [UInt8]) -> [SSHKeyLine] {
        var found: [SSHKeyLine] = []
        var body: [UInt8]?
        var isInHeader = false
        for line in text.split(whereSeparator: { $0 == 0x0A || $0 == 0x0D }).map({ Array($0).trimmed }) {
            if line.elementsEqual("---- BEGIN SSH2 PUBLIC KEY ----".utf8) {
                body = []
            } else if line.elementsEqual("---- END SSH2 PUBLIC KEY ----".utf8) {
                let key = try? SSHKey(blob: Base64.decode(body.take() ?? []))
                if let key { found.append(SSHKeyLine(key: key, options: SignerOptions())) }
            } else if isInHeader || line.contains(UInt8(ascii: ":")) {
                isInHeader = line.last == UInt8(ascii: "\\")
            } else {
                body?.append(contentsOf: line)
            }
        }
        return found
    }
}

extension SSHKeyLine {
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
