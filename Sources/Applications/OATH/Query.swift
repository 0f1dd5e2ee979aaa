import Bytes

/// The part of a URI after its question mark.
struct Query {
    typealias Flaw = CredentialTemplate.Flaw

    private var values: [String: [ArraySlice<UInt8>]] = [:]

    init(_ text: ArraySlice<UInt8>) throws(Flaw) {
        let spaced = text.map { $0 == UInt8(ascii: "+") ? UInt8(ascii: " ") : $0 }
        for pair in spaced.split(separator: UInt8(ascii: "&")) {
            let sides = pair.split(separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            let name = String(decoding: sides[0], as: UTF8.self).lowercased()
            // Passing over amp;digits or amp;period would give wrong codes.
            guard !name.hasPrefix("amp;") else { throw Flaw("it has &amp; for &, as a web page's source does") }
            if sides.count == 2, !sides[1].isEmpty { values[name, default: []].append(sides[1]) }
        }
    }

    func text(_ name: String) throws(Flaw) -> String? {
        guard let given = values[name] else { return nil }
        guard Set(given).count == 1 else { throw Flaw("it gives its \(name) twice") }
        return try Self.unescape(given[0])
    }

    func number(_ name: String, in range: ClosedRange<Int>) throws(Flaw) -> Int? {
        guard let text = try text(name) else { return nil }
        guard let number = Int(text), range.contains(number) else {
            throw Flaw("its \(name) is not a number from \(range.lowerBound) to \(range.upperBound)")
        }
        return number
    }

    static func unescape(_ text: ArraySlice<UInt8>) throws(Flaw) -> String {
        var rest = text
        var bytes: [UInt8] = []
        while let byte = rest.popFirst() {
            guard byte == UInt8(ascii: "%") else {
                bytes.append(byte)
                continue
            }
            guard let escaped = Hex.decode(digits: Array(rest.prefix(2))), escaped.count == 1 else {
                throw Flaw("it has a % without two hex digits")
            }
            bytes += escaped
            rest = rest.dropFirst(2)
        }
        guard let decoded = String(validating: bytes, as: UTF8.self), !bytes.contains(where: { $0 < 0x20 }) else {
            throw Flaw("it escapes a control character, or bytes that are not UTF-8")
        }
        return decoded
    }
}
