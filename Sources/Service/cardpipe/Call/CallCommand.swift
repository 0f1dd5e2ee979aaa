import JSON
import JSONRPC
import Posix
import Worker

/// `cardpipe call`: one request, for people and scripts.
struct CallCommand: NamedCommand {
    static let name = "call"
    static let ownOptions = [Invocation.Option.field]

    private let declaration: Declaration
    private let words: [String]
    private let field: String?
    private let host: LocalHost
    private let isTracing: Bool

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard let method = invocation.operands.first else {
            throw UsageError("call needs a method, such as reader.list. cardpipe call --help lists them all.")
        }
        words = Array(invocation.operands.dropFirst())
        field = invocation.options[.field]
        host = LocalHost(configuration)
        isTracing = configuration.desk.isTracing
        do { declaration = try host.declaration(of: method) } catch { throw UsageError(error.message) }
    }

    func run() throws -> Int32 {
        let pointer = try field.map(pointer)
        var params = try CallArguments(words, for: declaration).params
        try Process.onTermination(orHangUpOf: .standardOutput) { [shutdown = host.shutdown] in
            Terminal.restore()
            Terminal.dropUnreadSecrets()
            shutdown.abort(because: "The call was interrupted.")
            // The cancelled call normally ends the process before this does, and says what its outcome was.
            sleep(for: .milliseconds(200))
            Process.exit(130)
        }
        let given = Set(params.keys)
        defer { Terminal.dropUnreadSecrets() }
        // A secret with a default would otherwise be set without a word.
        for param in declaration.params where param.schema["default"] != nil && params[param.name] == nil {
            params[param.name] = try param.askIfSecret()
        }
        defer { host.shutdown.drain() }
        while true {
            var statusLine = StatusLine(isTracing: isTracing)
            let answer = host.call(declaration.name, .object(params)) { notification in
                statusLine.show(notification)
                if notification["method"] == "pin.requested" { providePIN(to: notification["params"]?["id"]) }
            }
            statusLine.clear()
            guard let error = answer["error"] else { return try print(answer["result"] ?? .null, at: pointer) }
            // Only the worker knows which secrets this call needs, and it says so before it touches a card.
            guard let param = declaration.params.first(where: { error["data"]?["param"] == .string($0.name) }),
                !given.contains(param.name), error["data"]?["kind"] == "invalidParams"
            else { return try report(error) }
            if params[param.name] != nil {
                Log.write(error["message"]?.string ?? "")
                Terminal.dropUnreadSecrets()
            }
            guard let secret = try param.askIfSecret() else { return try report(error) }
            params[param.name] = secret
        }
    }

    /// With `--ask-pin host`, this command is the host.
    private func providePIN(to id: JSON?) {
        Terminal.dropUnreadSecrets()
        if let pin = Terminal.readSecret(prompt: "pin: "), (1...256).contains(pin.utf8.count) {
            host.notify("pin.provide", ["id": id, "pin": .string(pin)])
        } else {
            host.notify("$/cancelRequest", ["id": id])
        }
    }

    /// Checked before the call, so that a slip cannot lose the result of something that is done only once.
    private func pointer(to field: String) throws(UsageError) -> JSONPointer {
        let names = declaration.resultSchema["properties"]?.object?.keys
        let dotted = "/" + field.split(separator: ".", omittingEmptySubsequences: false).joined(separator: "/")
        guard let pointer = JSONPointer(field.hasPrefix("/") ? field : dotted),
            names?.contains(pointer.tokens[0]) ?? true
        else {
            throw UsageError(
                "The result has no field \(field.quoted). It has: \((names ?? []).joined(separator: ", ")).")
        }
        return pointer
    }

    private func print(_ result: JSON, at pointer: JSONPointer?) throws -> Int32 {
        guard let value = pointer == nil ? result : pointer?.value(in: result) else {
            try writeLine(result.text)
            Log.write("The call succeeded, but its result has no such field.")
            return 1
        }
        // JSON is escaped already. Bare text may come from a card, and a pipe may end at a terminal too.
        let text = value.string?.unicodeScalars.split(separator: "\n", omittingEmptySubsequences: false).map {
            String($0).printable
        }
        try writeLine(
            text?.joined(separator: "\n") ?? (Descriptor.standardOutput.isTerminal ? value.indentedText : value.text))
        return 0
    }

    private func report(_ error: JSON) throws -> Int32 {
        if let results = error["data"]?["results"] {
            _ = try print(["results": results, "result": error["data"]?["result"]], at: nil)
        }
        let details = ["kind", "step", "outcome"].compactMap { name in
            error["data"]?[name]?.string.map { name == "kind" ? $0 : "\(name) \($0)" }
        }
        Log.write("\(error["message"]?.string ?? "") (\(details.joined(separator: ", ")))")
        return switch error["code"]?.integer ?? 0 {
        case ErrorKind.cancelled.code: 130
        case ErrorKind.invalidParams.code: 2
        case let code where code >= 1000: Int32(2 + code / 1000)
        default: 1
        }
    }
}
