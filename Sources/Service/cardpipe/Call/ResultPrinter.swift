import Bytes
import JSON
import JSONRPC
import Posix

/// Prints a call's result as its options ask. They are checked before the call, so that a slip cannot lose the result
/// of something that is done only once.
struct ResultPrinter {
    /// Where results have their yes or no.
    private static let verdicts = ["/verification/authentic", "/valid", "/value"].compactMap(JSONPointer.init)
    /// Enough for a signature, a key or a certificate.
    private static let longestShownText = 4096

    private var field: JSONPointer?
    private var verdict: JSONPointer?
    private let isRaw: Bool
    private let schema: JSON

    init(_ invocation: Invocation, for declaration: Declaration) throws(UsageError) {
        schema = .object(declaration.resultSchema)
        isRaw = invocation.switches.contains(.raw)
        if let name = invocation[.field] { field = try pointer(to: name) }
        guard !isRaw || (field != nil && !Descriptor.standardOutput.isTerminal) else {
            throw UsageError("--raw needs --field, and a file or a pipe for its output.")
        }
        guard invocation.switches.contains(.check) else { return }
        verdict = Self.verdicts.first { schema(at: $0)?["type"] == "boolean" }
        if verdict == nil { throw UsageError("\(declaration.name) gives no verdict for --check.") }
    }

    /// Returns the exit status.
    func print(_ result: JSON) throws -> Int32 {
        if let field {
            guard let value = field.value(in: result), try print(field: value, at: field) else {
                try writeLine(result.text)
                Log.write("The call succeeded, but its result has no such field\(isRaw ? " that holds bytes" : "").")
                return 1
            }
        } else {
            try Self.print(whole: result)
        }
        return verdict?.value(in: result) == false ? 7 : 0
    }

    static func print(whole value: JSON) throws {
        try writeLine(Descriptor.standardOutput.isTerminal ? abridged(value).indentedText : value.text)
    }

    /// Returns false if bytes are wanted, and it has none.
    private func print(field value: JSON, at pointer: JSONPointer) throws -> Bool {
        if isRaw {
            let isBase64 = schema(at: pointer)?["contentEncoding"] == "base64"
            guard let text = value.string,
                let bytes = isBase64 ? try? Base64.decode(Array(text.utf8)) : Hex.decode(text)
            else { return false }
            try Descriptor.standardOutput.write(bytes)
        } else if let text = value.string {
            // JSON is escaped already. Bare text may come from a card, and a pipe may end at a terminal too.
            let lines = text.unicodeScalars.split(separator: "\n", omittingEmptySubsequences: false)
            try writeLine(lines.map { String($0).printable }.joined(separator: "\n"))
        } else {
            try Self.print(whole: value)
        }
        return true
    }

    /// Only pictures, which can be read again. Anything else may be the one copy of what a call has made.
    private static func abridged(_ value: JSON) -> JSON {
        guard let object = value.object else { return value }
        return .object(
            JSONObject(
                object.members.map { key, member in
                    guard key == "dataBase64", let size = member.string?.utf8.count, size > longestShownText else {
                        return (key, abridged(member))
                    }
                    return (key, "(\(size) characters, which --field or a pipe gives)")
                }))
    }

    private func schema(at pointer: JSONPointer) -> JSON? { pointer.tokens.reduce(schema) { $0?["properties"]?[$1] } }

    private func pointer(to field: String) throws(UsageError) -> JSONPointer {
        let names = schema["properties"]?.object?.keys
        let dotted = "/" + field.split(separator: ".", omittingEmptySubsequences: false).joined(separator: "/")
        guard let pointer = JSONPointer(field.hasPrefix("/") ? field : dotted),
            names?.contains(pointer.tokens[0]) ?? true
        else {
            throw UsageError(
                "The result has no field \(field.quoted). It may have: \((names ?? []).joined(separator: ", ")).")
        }
        return pointer
    }
}
