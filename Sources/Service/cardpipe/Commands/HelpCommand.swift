import JSON
import JSONRPC
import Worker

/// `--help`.
struct HelpCommand: Command {
    private let text: String

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard invocation.words.first == CallCommand.name else {
            text = Invocation.namedCommands.first { $0.name == invocation.words.first }?.help ?? Self.overview
            return
        }
        let name = invocation.operands.first ?? ""
        let methods = configuration.declarations.filter { $0.name.hasPrefix(name) }
        if let method = methods.first(where: { $0.name == name }) {
            text = Self.describe(method)
        } else if name.isEmpty {
            text = ([CallCommand.help, ""] + Self.index(of: methods.map(\.name))).joined(separator: "\n")
        } else if methods.isEmpty {
            let suggestion = name.suggestion(from: configuration.declarations.map(\.name))
            throw UsageError("There is no method \(name.quoted).\(suggestion)")
        } else {
            text = methods.map { "\($0.name)\n    \($0.summary)" }.joined(separator: "\n")
        }
    }

    func run() throws -> Int32 {
        try writeLine(text)
        return 0
    }

    private static let overview = """
        Smart cards for any language: JSON-RPC 2.0 on stdin and stdout, one message a line.

        Usage:
          cardpipe [OPTIONS]                      serve stdio
          cardpipe call METHOD [name=value ...]   make one call, and wait for the tap
          cardpipe call [METHOD] --help           list the methods, or describe one
          cardpipe watch [--read WHAT]            print readers and cards as they come and go
          cardpipe ssh-agent [--detach]           offer the keys to ssh and git
          cardpipe age-identity KEY               print an identity file, with which age decrypts
          cardpipe completion bash|zsh|fish       print a script that completes these words
          cardpipe doctor                         check pcscd, readers, cards, TPM, keyring and home
          cardpipe schema                         print the OpenRPC document
          cardpipe virtual-card KIND [--port N]   present a virtual card to pcscd, through vpcd
                                                  on 127.0.0.1; KIND is as for --simulate. Params of sim.create make a new card

        Options:
          --simulate KIND   use an in-process reader instead of PC/SC, holding this card:
                            ton, ton-new, passport, tag, security-key, scripted or none
          --home DIR        where keys live; else $CARDPIPE_HOME, else $XDG_DATA_HOME/cardpipe.
                            With --simulate and without --home, keys stay in memory
          --cards DIR       keep virtual cards in this folder, so that they outlast the process
          --reader NAME     the reader for requests that name none; else $CARDPIPE_READER
          --ask-pin WHO     ask for a PIN that is needed and missing: through pinentry, or the host
          --trace           log each APDU's name, header, lengths, status and time to stderr
          --ignore-sigint   serve on after Ctrl-C, for a host that handles it itself
          --field NAME      with call: print only this member of the result
          --raw             with --field: write its bytes, not their hex or base64
          --check           with call: exit with 7 if a yes or no is false, as verifying always does
          --yes             with call: do not ask before erasing
          -h, --help        print this text
          --version         print the version

        With call, name=@FILE reads a value's text from a file, and name@=FILE its bytes as they are;
        the file - is stdin. One JSON object, or @FILE, gives all params. A missing secret is asked for.
        It exits with 0, or for a failure with 2 usage, 3 reader or wait, 4 card, 5 PIN, secret or
        guard, 6 data or storage, 7 false verdict or expectation, 130 cancelled, and 1 for anything else.

        Try:
          cardpipe call --simulate ton ton.verifyPinAndSign data=A456 hdIndex=65 pin=5555
        """

    /// The names by namespace. Variants of a method, such as the eight ways to sign, stand behind the plain one.
    private static func index(of names: [String]) -> [String] {
        var lines: [String] = []
        var namespace: Substring = ""
        for parts in names.map({ $0.split(separator: ".") }) where parts.count == 2 {
            let method = parts[1]
            guard !["checkSerialNumberAnd", "verifyPinAnd"].contains(where: method.hasPrefix),
                !["DefaultHdPath", "DefaultPath"].contains(where: method.hasSuffix)
            else { continue }
            let word = ["sign", "getPublicKey"].contains(method) && parts[0] == "ton" ? method + "*" : method
            if parts[0] != namespace || (lines.last?.count ?? 0) + word.count >= 100 {
                lines.append(String(((parts[0] == namespace ? "" : parts[0] + ".") + "         ").prefix(9)))
            }
            namespace = parts[0]
            lines[lines.count - 1] += " " + word
        }
        return lines + ["* Also with checkSerialNumberAnd..., verifyPinAnd... or the default path: see ton --help."]
    }

    private static func describe(_ method: Declaration) -> String {
        let usage = "Usage: cardpipe call \(method.name) [name=value ...] [--field NAME]"
        let params = method.params.flatMap { param in
            [
                "  \(param.name)\(param.isRequired ? "" : " (optional)"): \(param.expectation)",
                "      " + param.summary + (param.schema["default"].map { " Default: \($0.text)." } ?? ""),
            ]
        }
        let result = "A result: \(method.resultExample.indentedText)"
        return ([method.summary, "", usage, ""] + params + ["", result]).joined(separator: "\n")
    }
}
