import Bytes
import JSON
import JSONRPC
import Posix

/// Prints a call's result as its options ask. They are checked before the call, so that a slip cannot lose the result
/// of something that is done only once.
struct ResultPrinter {
    /// Enough for a signature, a key or a certificate.
    private static let maxShownText = 4096

    private var field: JSONPointer?
    private let isRaw: Bool
    private let schema: JSON

    init(_ invocation: Invocation, for declaration: Declaration) throws(UsageError) {
        schema = .object(declaration.resultSchema)
        isRaw = invocation.switches.contains(.raw)
        if let name = invocation[.field] { field = try pointer(to: name) }
        guard !isRaw || (field != nil && !Descriptor.standardOutput.isTerminal) else {
            throw UsageError("--raw needs --field, and a file or a pipe for its output.")
        }
    }

    /// Returns false if the result lacks the field. Nothing else is printed in its place: the rest may be secret.
    func print(_ result: JSON) throws -> Bool {
        guard let field else {
            try Self.print(whole: result)
            return true
        }
        guard let value = field.value(in: result) else {
            Log.write("The result has no such field. \(Self.describeMembers(of: result, towards: field))")
            return false
        }
        guard try print(field: value, at: field) else {
            Log.write("The result's field holds no bytes, which --raw needs.")
            return false
        }
        return true
    }

    /// Names what the result has at the deepest place that `field` reaches.
    private static func describeMembers(of result: JSON, towards field: JSONPointer) -> String {
        var place = result
        var path: [String] = []
        for token in field.tokens {
            guard let next = JSONPointer(tokens: [token]).value(in: place) else { break }
            place = next
            path.append(token)
        }
        let subject = path.isEmpty ? "It" : path.joined(separator: ".").quoted
        if let items = place.array { return "\(subject) has \(items.count) items, counted from 0." }
        guard let names = place.object?.keys, !names.isEmpty else { return "\(subject) has no members." }
        return "\(subject) has: \(names.joined(separator: ", "))."
    }

    private static func print(whole value: JSON) throws {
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
                    guard key == "dataBase64", let size = member.string?.utf8.count, size > maxShownText else {
                        return (key, abridged(member))
                    }
                    return (key, "(\(size) characters, which --field or a pipe gives)")
                }))
    }

    private func schema(at pointer: JSONPointer) -> JSON? { pointer.tokens.reduce(schema, Self.schema) }

    private static func schema(in parent: JSON?, of token: String) -> JSON? {
        parent?["properties"]?[token] ?? parent?["items"]
    }

    private func pointer(to field: String) throws(UsageError) -> JSONPointer {
        let dotted = "/" + field.split(separator: ".", omittingEmptySubsequences: false).joined(separator: "/")
        guard let pointer = JSONPointer(field.hasPrefix("/") ? field : dotted) else {
            throw UsageError("--field takes names joined by dots, or a JSON Pointer.")
        }
        var place: JSON? = schema
        for token in pointer.tokens {
            if let names = place?["properties"]?.object?.keys, !names.contains(token) {
                throw UsageError(
                    "The result has no field \(field.quoted). It may have: \(names.joined(separator: ", ")).")
            }
            place = Self.schema(in: place, of: token)
        }
        return pointer
    }
}
