import JSONRPC
import Posix
import Worker

extension Invocation {
    private static let commands = ["call", "doctor", "schema", "virtual-card"]

    func run() throws {
        let command = words.first
        let operands = Array(words.dropFirst())
        guard field == nil || command == "call" else { throw UsageError("--field belongs to call.") }
        if command == "call", wantsHelp || (port == nil && !operands.isEmpty) { return try call(operands) }
        if wantsHelp { return try writeLine(Help.overview) }
        if wantsVersion { return try writeLine("cardpipe \(Worker.version)") }
        guard port == nil || command == "virtual-card" else { throw UsageError("--port belongs to virtual-card.") }

        switch command {
        case nil: try serve()
        case "call": throw UsageError("call needs a method, such as reader.list. cardpipe call --help lists them all.")
        case "virtual-card": try presentVirtualCard(operands)
        case let command? where !Self.commands.contains(command):
            throw UsageError("There is no command \(command.quoted).\(command.suggestion(from: Self.commands))")
        case let command? where !operands.isEmpty: throw UsageError("\(command) takes no arguments.")
        case "doctor": try diagnose()
        default: try writeLine(Worker.openRPC.indentedText)
        }
    }

    private func serve() throws {
        if Descriptor.standardInput.isTerminal {
            Log.write("waiting for JSON-RPC requests, one a line. Ctrl-D ends; --help says more.")
        }
        try Worker.serveStdio(configuration)
    }

    private func call(_ operands: [String]) throws {
        let method = operands.first ?? ""
        if wantsHelp, let list = Help.list(prefix: method) { return try writeLine(list) }
        let command = try CallCommand(method: method, configuration: configuration)
        if wantsHelp { return try writeLine(Help.describe(command.declaration)) }
        Process.exit(try command.run(Array(operands.dropFirst()), field: field))
    }

    private func diagnose() throws {
        let findings = Diagnosis(configuration).findings()
        for finding in findings {
            try writeLine("\((finding.level.rawValue + "  ").prefix(4))  \(finding.subject): \(finding.text)".printable)
        }
        Process.exit(findings.contains { $0.level == .fail } ? 1 : 0)
    }

    private func presentVirtualCard(_ operands: [String]) throws {
        guard let name = operands.first else { throw UsageError("virtual-card takes one kind of card.") }
        let kind = try Self.card(named: name, from: Configuration.Simulation.allCases.filter { $0 != .empty })
        let options = Array(operands.dropFirst())
        let card = try PresentedCard(
            kind, options: options.isEmpty ? nil : { try CallArguments(options, for: $0).params })
        if let papers = card.papers { try writeLine(papers.text) }
        do {
            try card.serve(port: port)
        } catch {
            guard error.isClosedPipe else {
                throw CommandError(
                    description:
                        "cannot reach vpcd on 127.0.0.1: \(error). Is pcscd running with vsmartcard-vpcd on this port?")
            }
        }
        throw CommandError(description: "vpcd hung up, so the card is gone. Has pcscd stopped?")
    }
}
