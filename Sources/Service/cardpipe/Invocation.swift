import JSONRPC
import Worker

/// What the command line asks for.
struct Invocation {
    private static let flags = ["--simulate", "--home", "--trace", "--port", "--field", "--help", "--version"]

    private(set) var configuration = Configuration()
    private(set) var words: [String] = []
    private(set) var port: UInt16?
    private(set) var field: String?
    private(set) var wantsHelp = false
    private(set) var wantsVersion = false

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

    static func card(
        named name: String, from kinds: [Configuration.Simulation]
    ) throws(UsageError) -> Configuration.Simulation {
        guard let kind = kinds.first(where: { $0.rawValue == name }) else {
            throw UsageError("\(name.quoted) is not one of \(kinds.map(\.rawValue).joined(separator: ", ")).")
        }
        return kind
    }
}
