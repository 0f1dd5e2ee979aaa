import Bytes

extension JSON {
    /// The value on one line, in printable ASCII.
    package var encoded: [UInt8] {
        var bytes: [UInt8] = []
        write(to: &bytes)
        return bytes
    }

    package var text: String { String(decoding: encoded, as: UTF8.self) }

    /// The value laid out for people: what fits a line stays on it.
    package var indentedText: String { indented(by: "") }

    package func write(to bytes: inout [UInt8]) {
        switch self {
        case .null: bytes += "null".utf8
        case .bool(let value): bytes += (value ? "true" : "false").utf8
        case .number(let text): bytes.append(text: text)
        case .string(let text): Self.write(text, to: &bytes)
        case .array(let elements):
            bytes.append(UInt8(ascii: "["))
            for index in elements.indices {
                if index > 0 { bytes.append(UInt8(ascii: ",")) }
                elements[index].write(to: &bytes)
            }
            bytes.append(UInt8(ascii: "]"))
        case .object(let object):
            bytes.append(UInt8(ascii: "{"))
            for index in object.members.indices {
                if index > 0 { bytes.append(UInt8(ascii: ",")) }
                Self.write(object.members[index].key, to: &bytes)
                bytes.append(UInt8(ascii: ":"))
                object.members[index].value.write(to: &bytes)
            }
            bytes.append(UInt8(ascii: "}"))
        }
    }

    private static func write(_ text: String, to bytes: inout [UInt8]) {
        func isPlain(_ byte: UInt8) -> Bool {
            byte >= 0x20 && byte < 0x7F && byte != UInt8(ascii: "\"") && byte != UInt8(ascii: "\\")
        }
        bytes.append(UInt8(ascii: "\""))
        var text = text
        if text.withUTF8({ $0.allSatisfy(isPlain) }) {
            bytes.append(text: text)
        } else {
            for unit in text.utf16 {
                switch UInt8(exactly: unit) {
                case let byte? where isPlain(byte): bytes.append(byte)
                case UInt8(ascii: "\""): bytes += #"\""#.utf8
                case UInt8(ascii: "\\"): bytes += #"\\"#.utf8
                case UInt8(ascii: "\n"): bytes += #"\n"#.utf8
                default: bytes += (#"\u"# + Int(unit).bigEndianBytes(2).hex).utf8
                }
            }
        }
        bytes.append(UInt8(ascii: "\""))
    }

    private func indented(by margin: String) -> String {
        let oneLine = text
        guard margin.utf8.count + oneLine.utf8.count > 100 else { return oneLine }
        let inner = margin + "  "
        func block(_ opener: String, _ lines: [String], _ closer: String) -> String {
            "\(opener)\n\(lines.map { inner + $0 }.joined(separator: ",\n"))\n\(margin)\(closer)"
        }
        switch self {
        case .array(let elements):
            return block("[", elements.map { $0.indented(by: inner) }, "]")
        case .object(let object):
            return block(
                "{", object.members.map { "\(JSON.string($0.key).text): \($0.value.indented(by: inner))" }, "}")
        default:
            return oneLine
        }
    }
}

extension [UInt8] {
    /// Several times as fast as `+= text.utf8`, which goes through the generic interface of a collection.
    package mutating func append(text: String) {
        var text = text
        text.withUTF8 { append(contentsOf: $0) }
    }
}
