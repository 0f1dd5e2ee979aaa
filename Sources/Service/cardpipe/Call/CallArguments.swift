import Bytes
import JSON
import JSONRPC
import Posix

/// Turns the words of `cardpipe call` into params, each typed by its declaration.
struct CallArguments {
    private let declaration: Declaration
    private(set) var params: JSONObject = [:]
    private var hasReadInput = false

    init(_ words: [[UInt8]], for declaration: Declaration) throws {
        self.declaration = declaration
        for word in words {
            if word.starts(with: "{".utf8) || word.starts(with: "@".utf8) {
                guard let object = try Self.json(text(of: word), for: "The params").object else {
                    throw UsageError("The params must be a JSON object.")
                }
                guard object.members.count <= 256, !JSON.object(object).hasTooManyMarks else {
                    throw UsageError(
                        "The params have over 256 members, or over \(JSON.markLimit) combining marks in a row.")
                }
                params = params.merging(object)
                continue
            }
            // The word is not quoted back, since it may be a PIN that has lost its name.
            guard let equals = word.firstIndex(of: UInt8(ascii: "=")) else {
                throw UsageError("Each param is written as name=value.")
            }
            try add(String(decoding: word[..<equals], as: UTF8.self), Array(word[(equals + 1)...]))
        }
    }

    private mutating func add(_ written: String, _ value: [UInt8]) throws {
        let isRaw = written.hasSuffix("@")
        let name = String(written.dropLast(isRaw ? 1 : 0))
        // The worker explains an unknown name better.
        let schema = declaration.params.first { $0.name == name }?.schema ?? [:]
        let types = schema["type"].map { $0.array ?? [$0] } ?? ["string"]
        guard params[name] == nil || types.contains("array") else { throw UsageError("\(name.quoted) is given twice.") }
        if schema["x-orBytes"] == true, isRaw || value.starts(with: "@".utf8) {
            let path = Path(bytes: value.dropFirst(isRaw ? 0 : 1))
            let bytes = try read(path, label: path.description.quoted)
            let isBinary = bytes.starts(with: "age-".utf8)
            params[name] = .string(try isBinary ? bytes.hex : Self.text(inFile: bytes, label: path.description.quoted))
            return
        }
        if isRaw {
            guard schema["contentEncoding"] != nil else {
                throw UsageError("\(name.quoted) does not take bytes: write name=@file.")
            }
            let path = Path(bytes: value)
            params[name] = .string(try read(path, label: path.description.quoted).hex)
            return
        }
        // A binary file may be meant for this param's bytes or, in place of an armored one, as a ciphertext.
        let bytesParam = declaration.params.first {
            [name, "ciphertext"].contains($0.name) && $0.schema["contentEncoding"] != nil
        }
        var text = try text(of: value, secret: schema["writeOnly"] == true ? name : nil, bytesParam: bytesParam?.name)
        // White space means nothing in hex or grouped digits, or around a name or a number. In a password it does.
        if schema["contentEncoding"] != nil || schema["pattern"]?.string?.contains(" ") == true {
            text.removeAll(where: \.isWhitespace)
        } else if schema["pattern"] != nil || schema["enum"] != nil {
            text = String(text.drop(while: \.isWhitespace).reversed().drop(while: \.isWhitespace).reversed())
        }
        if schema["contentEncoding"] != nil, value.starts(with: "@".utf8), Hex.decode(text) == nil {
            throw UsageError("The file for \(name.quoted) is not hex. For its bytes as they are, write \(name)@=FILE.")
        }
        let isPIN = schema["writeOnly"] == true && ["pin", "puk"].contains(name.lowercased().suffix(3))
        // No PIN has a line end, so empty lines after it are not in doubt.
        if isPIN, let end = text.firstIndex(where: \.isNewline), text[end...].allSatisfy(\.isWhitespace) {
            text.removeSubrange(end...)
        }
        if isPIN, value.starts(with: "@".utf8), text.first?.isWhitespace == true || text.last?.isWhitespace == true {
            throw UsageError(
                "The file for \(name.quoted) begins or ends with white space, which may or may not be part of it. "
                    + #"No try was spent. Take it out, or give it in JSON, as @FILE with {"\#(name)": "..."}."#)
        }
        params[name] = try Self.value(of: text, types: types, schema: schema, after: params[name], for: name.quoted)
    }

    /// A list is JSON, or grows by an item each time that its name is given.
    private static func value(
        of text: String, types: [JSON], schema: JSONObject, after earlier: JSON?, for name: String
    )
        throws(UsageError) -> JSON
    {
        guard types.contains("array") else {
            return try types.contains("string") ? .string(text) : json(text, for: name)
        }
        let isJSON = text.first { !$0.isWhitespace } == "[" || schema["items"]?["type"] == "object"
        let given = try isJSON ? json(text, for: name) : .string(text)
        guard earlier != nil || !types.contains("string") else { return given }
        return .array([earlier, given].flatMap { $0?.array ?? [$0].compactMap { $0 } })
    }

    /// The value itself, or for `@FILE` that file's text, less a byte order mark and the last line end.
    ///
    /// `secret` names a param whose value may itself begin with @, so that no error may show the path.
    private mutating func text(of value: [UInt8], secret: String? = nil, bytesParam: String? = nil) throws -> String {
        guard value.starts(with: "@".utf8) else {
            guard let text = String(validating: value, as: UTF8.self) else {
                throw UsageError("A param on the command line is not UTF-8.")
            }
            return text
        }
        let path = Path(bytes: value.dropFirst())
        let label = secret.map { "the file for \($0.quoted)" } ?? path.description.quoted
        return try Self.text(inFile: read(path, label: label), label: label, bytesParam: bytesParam)
    }

    private static func text(inFile bytes: [UInt8], label: String, bytesParam: String? = nil) throws(UsageError)
        -> String
    {
        guard var text = String(validating: bytes, as: UTF8.self), !text.utf8.contains(0) else {
            let advice = bytesParam.map { " For a file's bytes as they are, write \($0)@=FILE." } ?? ""
            throw UsageError("What is in \(label) is not UTF-8 text.\(advice)")
        }
        if text.unicodeScalars.first == "\u{FEFF}" { text.unicodeScalars.removeFirst() }
        return text.last?.isNewline == true ? String(text.dropLast()) : text
    }

    private mutating func read(_ path: Path, label: String) throws -> [UInt8] {
        let isInput = path == Path("-")
        guard !isInput || !hasReadInput else { throw UsageError("Only one param can come from stdin.") }
        if isInput { hasReadInput = true }
        do {
            return try isInput
                ? Descriptor.standardInput.readToEnd(limit: Limits.messageBytes)
                : readStream(path, limit: Limits.messageBytes)
        } catch {
            throw UsageError("Cannot read \(label): \(error).")
        }
    }

    private static func json(_ text: String, for what: String) throws(UsageError) -> JSON {
        let bytes = Array(text.utf8)[...]
        do { return try JSON(parsing: bytes) } catch {
            throw UsageError("\(what) must be JSON. \(error.explanation(in: bytes))")
        }
    }
}
