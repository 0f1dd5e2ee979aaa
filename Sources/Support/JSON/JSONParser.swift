import Bytes

extension JSON {
    package static let depthLimit = 64
    /// Two bytes of text can make a value of 24, so the size of a message does not bound its memory well enough.
    package static let valueLimit = 1 << 21

    /// Parses RFC 8259 and nothing more.
    package init(parsing bytes: ArraySlice<UInt8>) throws(JSONError) {
        // Swift 6.0 lets no typed error out of this closure.
        self = try bytes.withUnsafeBufferPointer { buffer in
            var parser = JSONParser(bytes: buffer)
            return Result { () throws(JSONError) in try parser.document() }
        }.get()
    }
}

private struct JSONParser {
    let bytes: UnsafeBufferPointer<UInt8>
    var position = 0
    var valueCount = 0

    private var next: UInt8? { position < bytes.count ? bytes[position] : nil }

    mutating func document() throws(JSONError) -> JSON {
        let value = try value(depth: 1)
        skipWhitespace()
        guard next == nil else { throw failure(.trailingText) }
        return value
    }

    private mutating func value(depth: Int) throws(JSONError) -> JSON {
        valueCount += 1
        guard valueCount <= JSON.valueLimit else { throw failure(.tooManyValues) }
        skipWhitespace()
        switch next {
        case UInt8(ascii: "{"): return try object(depth: depth)
        case UInt8(ascii: "["): return try array(depth: depth)
        case UInt8(ascii: "\""): return .string(try string())
        case UInt8(ascii: "t"): return try word("true", .bool(true))
        case UInt8(ascii: "f"): return try word("false", .bool(false))
        case UInt8(ascii: "n"): return try word("null", .null)
        default: return try number()
        }
    }

    private mutating func object(depth: Int) throws(JSONError) -> JSON {
        var members: [JSONObject.Member] = []
        var manyKeys: Set<[UInt8]> = []
        var hasMore = try open(depth: depth, closedBy: "}")
        if hasMore { members.reserveCapacity(4) }
        while hasMore {
            skipWhitespace()
            guard next == UInt8(ascii: "\"") else { throw unexpected("a key in double quotes") }
            let key = try string()
            // Comparing is faster than hashing for a few keys, and quadratic for many.
            if members.count == 16 { manyKeys = Set(members.map { Array($0.key.utf8) }) }
            let isNew =
                members.count < 16
                ? !members.contains { $0.key.utf8.count == key.utf8.count && $0.key.utf8.elementsEqual(key.utf8) }
                : manyKeys.insert(Array(key.utf8)).inserted
            guard isNew else { throw failure(.duplicateKey) }
            skipWhitespace()
            guard take(":") else { throw unexpected("a colon") }
            members.append((key, try value(depth: depth + 1)))
            hasMore = try separator(closedBy: "}")
        }
        return .object(JSONObject(members))
    }

    private mutating func array(depth: Int) throws(JSONError) -> JSON {
        var elements: [JSON] = []
        var hasMore = try open(depth: depth, closedBy: "]")
        while hasMore {
            elements.append(try value(depth: depth + 1))
            hasMore = try separator(closedBy: "]")
        }
        return .array(elements)
    }

    /// Steps into a container, and returns whether it holds anything.
    private mutating func open(depth: Int, closedBy closer: Unicode.Scalar) throws(JSONError) -> Bool {
        guard depth <= JSON.depthLimit else { throw failure(.tooDeep) }
        position += 1
        skipWhitespace()
        return !take(closer)
    }

    /// Returns whether another element follows.
    private mutating func separator(closedBy closer: Unicode.Scalar) throws(JSONError) -> Bool {
        skipWhitespace()
        if take(",") { return true }
        guard take(closer) else { throw unexpected("a comma or \(closer)") }
        return false
    }

    private mutating func word(_ spelling: String, _ value: JSON) throws(JSONError) -> JSON {
        for letter in spelling.unicodeScalars where !take(letter) { throw unexpected("a value") }
        return value
    }

    private mutating func number() throws(JSONError) -> JSON {
        let start = position
        _ = take("-")
        if !take("0") { try digits(else: position == start ? "a value" : "a digit") }
        if take(".") { try digits(else: "a digit") }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            try digits(else: "a digit")
        }
        return .number(ascii(from: start))
    }

    private mutating func digits(else expected: String) throws(JSONError) {
        guard next?.isASCIIDigit == true else { throw unexpected(expected) }
        while next?.isASCIIDigit == true { position += 1 }
    }

    private mutating func string() throws(JSONError) -> String {
        position += 1
        var text = try unescapedRun()
        while take("\\") {
            text.unicodeScalars.append(try escape())
            text += try unescapedRun()
        }
        guard take("\"") else { throw failure(next == nil ? .truncated : .controlCharacter) }
        return text
    }

    private mutating func unescapedRun() throws(JSONError) -> String {
        let start = position
        var allBits: UInt8 = 0
        while let byte = next, byte >= 0x20, byte != UInt8(ascii: "\""), byte != UInt8(ascii: "\\") {
            allBits |= byte
            position += 1
        }
        if allBits < 0x80 { return ascii(from: start) }
        let run = UnsafeBufferPointer(rebasing: bytes[start..<position])
        guard let text = String(validating: run, as: UTF8.self) else {
            throw JSONError(problem: .invalidUTF8, offset: start)
        }
        return text
    }

    /// For short text, this is much faster than `String(decoding:as:)`.
    private func ascii(from start: Int) -> String {
        let run = UnsafeBufferPointer(rebasing: bytes[start..<position])
        return String(unsafeUninitializedCapacity: run.count) { $0.initialize(fromContentsOf: run) }
    }

    private mutating func escape() throws(JSONError) -> Unicode.Scalar {
        let simple: KeyValuePairs<Unicode.Scalar, Unicode.Scalar> = [
            "\"": "\"", "\\": "\\", "/": "/", "b": "\u{08}", "f": "\u{0C}", "n": "\n", "r": "\r", "t": "\t",
        ]
        for (letter, meaning) in simple where take(letter) { return meaning }
        var code = try codeUnit()
        if (0xD800..<0xDC00).contains(code), take("\\") {
            let low = try codeUnit()
            if (0xDC00..<0xE000).contains(low) { code = 0x10000 + (code - 0xD800) << 10 + (low - 0xDC00) }
        }
        guard let scalar = Unicode.Scalar(code) else { throw failure(.loneSurrogate) }
        return scalar
    }

    private mutating func codeUnit() throws(JSONError) -> UInt32 {
        guard take("u") else { throw unexpected("an escape (write a backslash as two)") }
        var code: UInt32 = 0
        for _ in 0..<4 {
            guard let nibble = next.flatMap(Hex.value) else { throw unexpected("four hex digits") }
            code = code << 4 | UInt32(nibble)
            position += 1
        }
        return code
    }

    private mutating func take(_ character: Unicode.Scalar) -> Bool {
        guard next == UInt8(truncatingIfNeeded: character.value) else { return false }
        position += 1
        return true
    }

    private mutating func skipWhitespace() {
        while next?.isJSONWhitespace == true { position += 1 }
    }

    private func unexpected(_ expected: String) -> JSONError { failure(next == nil ? .truncated : .expected(expected)) }
    private func failure(_ problem: JSONError.Problem) -> JSONError { JSONError(problem: problem, offset: position) }
}

extension UInt8 {
    package var isJSONWhitespace: Bool { self == 0x20 || self == 0x09 || self == 0x0A || self == 0x0D }
}
