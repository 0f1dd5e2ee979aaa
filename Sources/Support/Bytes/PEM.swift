/// Bytes in base64 between BEGIN and END lines (RFC 7468).
package struct PEM: Equatable, Sendable {
    package let label: String
    package let bytes: [UInt8]

    package init(_ label: String, _ bytes: [UInt8]) {
        self.label = label
        self.bytes = bytes
    }

    package var text: String {
        let lines = bytes.pieces(of: 48).map { Base64.encode($0) + "\n" }
        return "-----BEGIN \(label)-----\n\(lines.joined())-----END \(label)-----\n"
    }

    package static func hasArmor(_ text: [UInt8]) -> Bool { marker("BEGIN", in: text[...]) != nil }

    /// Every block in `text`. Line ends and indentation do not matter. `around` is shown the text between the blocks.
    package static func blocks(in text: [UInt8], around: (ArraySlice<UInt8>) -> Void = { _ in }) throws(MalformedBytes)
        -> [PEM]
    {
        var blocks: [PEM] = []
        var rest = text[...]
        while let begin = marker("BEGIN", in: rest) {
            around(rest[..<begin.range.lowerBound])
            rest = rest[begin.range.upperBound...]
            guard let end = marker("END", in: rest), end.label == begin.label else { throw MalformedBytes() }
            let body = rest[..<end.range.lowerBound].filter { $0 != 0x20 && !(0x09...0x0D).contains($0) }
            blocks.append(PEM(begin.label, try Base64.decode(body)))
            rest = rest[end.range.upperBound...]
        }
        around(rest)
        return blocks
    }

    /// It need not have a line to itself: joining files that lack a last line feed puts two on one.
    private static func marker(_ word: String, in text: ArraySlice<UInt8>) -> (label: String, range: Range<Int>)? {
        let dash = UInt8(ascii: "-")
        let opener = Array("-----\(word) ".utf8)
        guard let start = text.indices.first(where: { text[$0] == dash && text[$0...].starts(with: opener) }) else {
            return nil
        }
        let label = text[(start + opener.count)...].prefix { $0 != dash && $0 >= 0x20 }
        let closer = text[label.endIndex...].prefix(5).prefix { $0 == dash }
        return (String(decoding: label, as: UTF8.self), start..<closer.endIndex)
    }
}
