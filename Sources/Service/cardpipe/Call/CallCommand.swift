import JSON
import JSONRPC
import Posix
import Worker

/// `cardpipe call`: one request, for people and scripts.
struct CallCommand: NamedCommand {
    static let name = "call"
    static let ownFlags = [Invocation.Option.field.rawValue] + [Invocation.Switch.raw, .check, .yes].map(\.rawValue)
    static let help = """
        Usage: cardpipe call METHOD [name=value ...] [--field NAME [--raw]] [--check] [--yes]
               cardpipe call METHOD --help describes a method, and NAMESPACE --help all of its own.
        """

    private let declaration: Declaration
    private let words: [[UInt8]]
    private let printer: ResultPrinter
    private let verdict: Verdict
    private let asksBeforeErasing: Bool
    private let host: LocalHost
    private let isTracing: Bool

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard let method = invocation.operands.first else {
            throw UsageError("call needs a method, such as reader.list. cardpipe call --help lists them all.")
        }
        words = invocation.params
        asksBeforeErasing =
            !invocation.switches.contains(.yes) && Descriptor.standardInput.isTerminal
            && Descriptor.standardError.isTerminal
        host = LocalHost(configuration)
        isTracing = configuration.desk.isTracing
        do { declaration = try host.declaration(of: method) } catch { throw UsageError(error.message) }
        printer = try ResultPrinter(invocation, for: declaration)
        verdict = try Verdict(of: declaration, isChecked: invocation.switches.contains(.check))
    }

    func run() throws -> Int32 {
        var params = try CallArguments(words, for: declaration).params
        Process.hideArguments(words)
        try Process.onTermination(orHangUpOf: .standardOutput) { [shutdown = host.shutdown] in
            Terminal.restore()
            Terminal.dropUnreadSecrets()
            shutdown.abort(because: "The call was interrupted.")
            // The cancelled call normally ends the process before this does, and says what its outcome was.
            sleep(for: .milliseconds(200))
            Process.exit(130)
        }
        guard try mayErase(params) else {
            Log.write("Nothing was erased.")
            return 130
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
            let answer = host.call(
                declaration.name, .object(params),
                onNotification: { notification in
                    statusLine.show(notification)
                    if notification["method"] == "pin.requested" { providePIN(to: notification["params"]?["id"]) }
                })
            statusLine.clear()
            guard let error = answer["error"] else { return try report(result: answer["result"] ?? .null, of: params) }
            if error["data"]?["kind"] == "wrongPin" || error["data"]?["kind"] == "wrongSecret" {
                pointOutStraySpace(in: params)
            }
            // Only the worker knows which secrets this call needs, and it says so before it changes a card.
            let kind = error["data"]?["kind"]
            func isMissing(_ param: ParamInfo) -> Bool { kind == "wrongSecret" && params[param.name] == nil }
            guard let param = declaration.params.first(where: { error["data"]?["param"] == .string($0.name) }),
                !given.contains(param.name), ["invalidParams", "unavailable"].contains(kind) || isMissing(param)
            else { return try report(error) }
            // A secret that is simply missing needs no explanation.
            let isExplained = params[param.name] != nil || kind != "invalidParams"
            if isExplained, Terminal.exists {
                Log.write(error["message"]?.string ?? "")
                Terminal.dropUnreadSecrets()
            }
            if let tries = error["data"]?["triesLeft"]?.integer, Terminal.exists { Log.write("Tries left: \(tries).") }
            guard let secret = try param.askIfSecret() else {
                defer {
                    if param.schema["writeOnly"] == true, !Terminal.exists {
                        Log.write("There is no terminal to ask on.")
                    }
                }
                return try report(error)
            }
            params[param.name] = secret
        }
    }

    /// It may be meant, so it is sent. Nobody sees it in a file, and would spend the next try on it too.
    private func pointOutStraySpace(in params: JSONObject) {
        for param in declaration.params where param.schema["writeOnly"] == true {
            guard let secret = params[param.name]?.string,
                secret.first?.isWhitespace == true || secret.last?.isWhitespace == true
            else { continue }
            Log.write("\(param.name.quoted) begins or ends with white space, which counts as part of it.")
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

    /// Every method that erases or locks something is named for it.
    private func mayErase(_ params: JSONObject) throws -> Bool {
        let methods = [declaration.name] + (params["steps"]?.array ?? []).compactMap { $0["method"]?.string }
        let erasing = methods.first { name in
            ["reset", "delete", "makeReadOnly"].contains { name.split(separator: ".").last?.hasPrefix($0) == true }
        }
        guard asksBeforeErasing, let erasing else { return true }
        let effect = erasing.hasSuffix("ReadOnly") ? "locks" : "erases"
        try Descriptor.standardError.write(
            Array("\(erasing.abridged.printable) \(effect) for good. Go on? [y/N] ".utf8))
        var line = [UInt8](repeating: 0, count: 4096)
        let count = try Descriptor.standardInput.read(into: &line)
        return ["y", "yes"].contains(
            String(decoding: line[..<count], as: UTF8.self).lowercased().filter { !$0.isWhitespace })
    }

    private func report(result: JSON, of params: JSONObject) throws -> Int32 {
        let isPrinted = try printer.print(result)
        var verdict = verdict
        verdict.add(steps: params["steps"]?.array ?? []) { try? host.declaration(of: $0) }
        guard verdict.isFalse(in: result) else { return isPrinted ? 0 : 1 }
        Log.write("The verdict is false." + (result["why"]?.string.map { " " + $0 } ?? ""))
        return Verdict.failureStatus
    }

    private func report(_ error: JSON) throws -> Int32 {
        if let results = error["data"]?["results"] {
            _ = try printer.print(["results": results, "result": error["data"]?["result"]])
        }
        return Self.report(failure: error)
    }

    /// Writes the worker's error to stderr, and returns the exit status for it.
    static func report(failure error: JSON) -> Int32 {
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
