import JSONRPC
import Posix
import Worker

/// A command line that makes no sense.
struct UsageError: Error {
    let message: String

    init(_ message: String) { self.message = message }
}

/// A command that could not do its work.
struct CommandError: Error, CustomStringConvertible {
    let description: String
}

/// What the command line asks for.
struct Invocation {
    private static let commands = ["call", "doctor", "schema", "virtual-card"]
    private static let flags = ["--simulate", "--home", "--trace", "--port", "--field", "--help", "--version"]

    private static let help = """
        Smart cards for any language: JSON-RPC 2.0 on stdin and stdout, one message a line.

        Usage:
          cardpipe [OPTIONS]                      serve stdio
          cardpipe call METHOD [name=value ...]   make one call, and wait for the tap
          cardpipe call [METHOD] --help           list the methods, or describe one
          cardpipe doctor                         check pcscd, readers, cards, TPM and home
          cardpipe schema                         print the OpenRPC document
          cardpipe virtual-card KIND [--port N]   present a virtual card to pcscd, through vpcd
                                                  on 127.0.0.1; KIND is ton, ton-new or passport.
                                                  Params of sim.create make a new card

        Options:
          --simulate KIND   use one in-process reader instead of PC/SC, holding this card:
                            ton, ton-new, passport or none
          --home DIR        where keys live; else $CARDPIPE_HOME, else $XDG_DATA_HOME/cardpipe.
                            With --simulate and without --home, keys stay in memory
          --trace           log each APDU's name, header, lengths, status and time to stderr
          --field NAME      with call: print only this member of the result
          -h, --help        print this text
          --version         print the version

        With call, name=@FILE reads a value's text from a file, and name@=FILE its bytes as they are;
        the file - is stdin. One JSON object, or @FILE, gives all params. A missing secret is asked for.
        It exits with 0, or for a failure with 2 usage, 3 reader or wait, 4 card, 5 PIN, secret or
        guard, 6 data or storage, 7 expectation, 130 cancelled, and 1 for anything else.

        Try:
          cardpipe call --simulate ton ton.verifyPinAndSign data=A456 hdIndex=65 pin=5555
        """

    private var configuration = Configuration()
    private var words: [String] = []
    private var port: UInt16?
    private var field: String?
    private var wantsHelp = false
    private var wantsVersion = false

    init(arguments: [String]) throws(UsageError) {
        var rest = arguments[...]
        while let argument = rest.popFirst() {
            guard argument.hasPrefix("-") else {
                words.append(argument)
                continue
            }
            let parts = argument.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
            let flag = parts[0]
            func value() throws(UsageError) -> String {
                let next = parts.count == 2 ? parts[1] : rest.first?.hasPrefix("--") == false ? rest.popFirst() : nil
                guard let next, !next.isEmpty else { throw UsageError("\(flag) needs a value.") }
                return next
            }
            func switchedOn() throws(UsageError) -> Bool {
                guard parts.count == 1 else { throw UsageError("\(flag) takes no value.") }
                return true
            }
            switch flag {
            case "--simulate":
                configuration.simulation = try Self.card(named: value(), from: Configuration.Simulation.allCases)
            case "--home": configuration.homePath = try value()
            case "--field": field = try value()
            case "--trace": configuration.isTracing = try switchedOn()
            case "--help", "-h": wantsHelp = try switchedOn()
            case "--version": wantsVersion = try switchedOn()
            case "--port":
                port = UInt16(try value())
                guard port ?? 0 > 0 else { throw UsageError("--port needs a number from 1 to 65535.") }
            default: throw UsageError("There is no option \(flag.quoted).\(flag.suggestion(from: Self.flags))")
            }
        }
        configuration.findTPM()
    }

    func run() throws {
        guard field == nil || words.first == "call" else { throw UsageError("--field belongs to call.") }
        if words.first == "call", wantsHelp, let list = try CallCommand.list(prefix: words.dropFirst().first ?? "") {
            return try writeLine(list)
        }
        if words.first == "call", words.count > 1, port == nil {
            var command = try CallCommand(method: words[1], configuration: configuration)
            if wantsHelp { return try writeLine(command.help) }
            Process.exit(try command.run(Array(words[2...]), field: field))
        }
        if wantsHelp { return try writeLine(Self.help) }
        if wantsVersion { return try writeLine("cardpipe \(Worker.version)") }
        guard port == nil || words.first == "virtual-card" else { throw UsageError("--port belongs to virtual-card.") }
        switch (words.first, words.count) {
        case (nil, _):
            if Descriptor.standardInput.isTerminal {
                Log.write("waiting for JSON-RPC requests, one a line. Ctrl-D ends; --help says more.")
            }
            try Worker.serveStdio(configuration)
        case ("schema", 1):
            try writeLine(Worker.openRPC().indentedText)
        case ("virtual-card", 2...):
            try presentVirtualCard(named: words[1], options: Array(words[2...]))
        case ("doctor", 1):
            let findings = try Diagnosis(configuration).findings()
            try writeLine(
                findings.map { "\(($0.level.rawValue + "  ").prefix(4))  \($0.subject): \($0.text)".printable }.joined(
                    separator: "\n"))
            Process.exit(findings.contains { $0.level == .fail } ? 1 : 0)
        case ("call", _):
            throw UsageError("call needs a method, such as reader.list. cardpipe call --help lists them all.")
        case ("schema", _), ("doctor", _):
            throw UsageError("\(words[0]) takes no arguments.")
        case ("virtual-card", _):
            throw UsageError("virtual-card takes one kind of card.")
        case (let command?, _):
            throw UsageError("There is no command \(command.quoted).\(command.suggestion(from: Self.commands))")
        }
    }

    private func presentVirtualCard(named name: String, options: [String]) throws {
        let kind = try Self.card(named: name, from: Configuration.Simulation.allCases.filter { $0 != .empty })
        let card = try PresentedCard(
            kind, options: options.isEmpty ? nil : { try CallArguments(options, for: $0).params })
        if let papers = card.papers { try writeLine(papers.text) }
        do {
            try card.serve(port: port)
        } catch let error as SystemError where !error.isClosedPipe {
            throw CommandError(
                description:
                    "cannot reach vpcd on 127.0.0.1: \(error). Is pcscd running with vsmartcard-vpcd on this port?")
        } catch is SystemError {}
        throw CommandError(description: "vpcd hung up, so the card is gone. Has pcscd stopped?")
    }

    private static func card(
        named name: String, from kinds: [Configuration.Simulation]
    ) throws(UsageError) -> Configuration.Simulation {
        guard let kind = kinds.first(where: { $0.rawValue == name }) else {
            throw UsageError("\(name.quoted) is not one of \(kinds.map(\.rawValue).joined(separator: ", ")).")
        }
        return kind
    }
}
