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

    /// Every block in `text`. Line ends, indentation and text around the blocks do not matter.
    package static func blocks(in text: [UInt8]) throws(MalformedBytes) -> [PEM] {
        var blocks: [PEM] = []
        var open: (label: String, body: [UInt8])?
        var rest = text[...]
        while !rest.isEmpty {
            let line = rest.prefix { $0 != 0x0A && $0 != 0x0D }
            rest = rest.dropFirst(line.count + 1)
            if let block = open, let label = label(of: "END", in: line) {
                guard label == block.label else { throw MalformedBytes() }
                blocks.append(PEM(label, try Base64.decode(block.body)))
                open = nil
            } else if open != nil {
                open?.body += line.filter { $0 != 0x20 && $0 != 0x09 }
            } else {
                open = label(of: "BEGIN", in: line).map { ($0, []) }
            }
        }
        guard open == nil else { throw MalformedBytes() }
        return blocks
    }

    private static func label(of marker: String, in line: ArraySlice<UInt8>) -> String? {
        let opener = "-----\(marker) ".utf8
        let marked = line.drop { $0 != UInt8(ascii: "-") }
        guard marked.starts(with: opener) else { return nil }
        return String(decoding: marked.dropFirst(opener.count).prefix { $0 != UInt8(ascii: "-") }, as: UTF8.self)
    }
}
