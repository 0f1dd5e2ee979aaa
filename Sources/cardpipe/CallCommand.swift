import JSONRPC
import Posix
import Worker

/// `cardpipe call`: one request, for people and scripts.
struct CallCommand {
    private let host: LocalHost
    private let declaration: Declaration
    private var isShowingProgress = false

    init(method: String, configuration: Configuration) throws {
        host = try LocalHost(configuration)
        do { declaration = try host.worker.server.router.method(named: method).declaration } catch {
            throw UsageError(error.message)
        }
    }

    /// The methods whose names start with `prefix`, or nil if that is one whole name or fits none.
    static func list(prefix: String) throws -> String? {
        let methods = try Worker.declarations().filter { $0.name.hasPrefix(prefix) }
        guard !methods.isEmpty, !methods.contains(where: { $0.name == prefix }) else { return nil }
        return methods.map { "\($0.name)\n    \($0.summary)" }.joined(separator: "\n")
    }

    var help: String {
        let params = declaration.params.map { param in
            let fallback = param.schema["default"].map { " Default: \($0.text)." } ?? ""
            return
                "  \(param.name)\(param.isRequired ? "" : " (optional)"): \(param.expectation)\n      \(param.summary)\(fallback)"
        }
        return
            ([declaration.summary, "", "Usage: cardpipe call \(declaration.name) [name=value ...] [--field NAME]", ""]
            + params)
            .joined(separator: "\n") + "\n\nA result: \(declaration.resultExample.indentedText)"
    }

    /// Returns the exit status.
    mutating func run(_ words: [String], field: String?) throws -> Int32 {
        let pointer = try field.map(pointer)
        var params = try CallArguments(words, for: declaration).params
        try Process.onTermination(orHangUpOf: .standardOutput) { [shutdown = host.worker.shutdown] in
            Terminal.restore()
            shutdown.abort(by: .now + .milliseconds(700))
            // The cancelled call normally ends the process before this does, and says what its outcome was.
            sleep(for: .milliseconds(200))
            Process.exit(130)
        }
        // A secret with a default would otherwise be set without a word.
        for param in declaration.params where param.schema["default"] != nil && params[param.name] == nil {
            params[param.name] = try askIfSecret(param)
        }
        defer { host.worker.shutdown.drain() }
        while true {
            let answer = host.call(declaration.name, .object(params)) { show($0) }
            endProgress()
            guard let error = answer["error"] else { return try print(answer["result"] ?? .null, at: pointer) }
            // Only the worker knows which secrets this call needs, and it says so before it touches a card.
            guard let param = declaration.params.first(where: { error["data"]?["param"] == .string($0.name) }),
                params[param.name] == nil, let secret = try askIfSecret(param)
            else { return report(error) }
            params[param.name] = secret
        }
    }

    /// Checked before the call, so that a slip cannot lose the result of something that is done only once.
    private func pointer(to field: String) throws(UsageError) -> JSONPointer {
        let names = declaration.resultSchema["properties"]?.object?.keys
        guard
            let pointer = JSONPointer(field.hasPrefix("/") ? field : "/" + String(field.map { $0 == "." ? "/" : $0 })),
            names?.contains(pointer.tokens[0]) ?? true
        else {
            throw UsageError(
                "The result has no field \(field.quoted). It has: \((names ?? []).joined(separator: ", ")).")
        }
        return pointer
    }

    private func askIfSecret(_ param: ParamInfo) throws -> JSON? {
        guard param.schema["writeOnly"] == true, param.schema["type"] != "array", param.schema["type"] != "object"
        else { return nil }
        let fallback = param.schema["default"].map { " (Enter for \($0.text))" } ?? ""
        guard let secret = Terminal.readSecret(prompt: "\(param.name)\(fallback): "), !secret.isEmpty else {
            return nil
        }
        // A typo in a secret that is being chosen would lock its owner out.
        let isChosen =
            param.name == "newPin"
            || (param.name == "password" && ["vault.backup", "ton.storeRecoveryRecord"].contains(declaration.name))
        guard
            !isChosen || Terminal.readSecret(prompt: "\(param.name), again: ")?.utf8.elementsEqual(secret.utf8) == true
        else {
            throw UsageError("The two entries differ.")
        }
        return .string(secret)
    }

    private mutating func show(_ notification: JSON) {
        let params = notification["params"]
        if let prompt = params?["message"]?.string {
            endProgress()
            Log.write(prompt)
        } else if Descriptor.standardError.isTerminal, let value = params?["value"], let done = value["done"]?.integer,
            let total = value["total"]?.integer, total > 0
        {
            let bar = String((0..<30).map { $0 < 30 * done / total ? "#" : "." })
            try? Descriptor.standardError.write(Array("\r[\(bar)] \(value["message"]?.string ?? "")\u{1B}[K".utf8))
            isShowingProgress = true
        }
    }

    private mutating func endProgress() {
        if isShowingProgress { try? Descriptor.standardError.write(Array("\r\u{1B}[K".utf8)) }
        isShowingProgress = false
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

    private func report(_ error: JSON) -> Int32 {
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
