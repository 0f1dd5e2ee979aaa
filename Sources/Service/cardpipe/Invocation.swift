import JSONRPC
import Posix
import Worker

/// The command line, cut into options and other words. Each `Command` takes from it what is its own.
struct Invocation {
    /// Options that take a value.
    enum Option: String, CaseIterable {
        case simulate = "--simulate"
        case home = "--home"
        case reader = "--reader"
        case askPIN = "--ask-pin"
        case port = "--port"
        case field = "--field"
    }

    enum Switch: String, CaseIterable {
        case trace = "--trace"
        case ignoreSIGINT = "--ignore-sigint"
        case raw = "--raw"
        case check = "--check"
        case yes = "--yes"
        case help = "--help"
        case version = "--version"
    }

    static var flags: [String] { Option.allCases.map(\.rawValue) + Switch.allCases.map(\.rawValue) }

    private(set) var words: [String] = []
    private(set) var options: [Option: String] = [:]
    private(set) var switches: Set<Switch> = []

    init(arguments: [String?]) throws(UsageError) {
        if let index = arguments.firstIndex(of: nil) {
            throw UsageError("Word \(index + 1) of the command line is not UTF-8.")
        }
        var rest = arguments.compactMap { $0 }[...]
        while let argument = rest.popFirst() {
            guard argument.hasPrefix("-") else {
                words.append(argument)
                continue
            }
            let parts = argument.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
            let flag = parts[0]
            var value = parts.dropFirst().first
            if let option = Option(rawValue: flag) {
                if value == nil, rest.first?.hasPrefix("--") == false { value = rest.popFirst() }
                guard let value, !value.isEmpty else { throw UsageError("\(flag) needs a value.") }
                options[option] = value
            } else if let known = flag == "-h" ? .help : Switch(rawValue: flag) {
                guard value == nil else { throw UsageError("\(flag) takes no value.") }
                switches.insert(known)
            } else {
                throw UsageError("There is no option \(flag.quoted).\(flag.suggestion(from: Self.flags))")
            }
        }
    }

    /// The words after the command's name.
    var operands: [String] { Array(words.dropFirst()) }

    /// The worker that the options describe. Call it before any thread starts.
    func configuration() throws(UsageError) -> Configuration {
        var configuration = Configuration()
        if let sample = options[.simulate] {
            try Self.require(sample, among: configuration.samples.map(\.name) + [Configuration.noCard])
            configuration.simulate(sample)
        }
        if let mode = options[.askPIN] {
            try Self.require(mode, among: Configuration.PINMode.allCases.map(\.rawValue))
            configuration.desk.pinMode = Configuration.PINMode(rawValue: mode)
        }
        configuration.homePath = options[.home]
        configuration.desk.reader = options[.reader] ?? Process.environment("CARDPIPE_READER")
        configuration.desk.isTracing = switches.contains(.trace)
        configuration.ignoresSIGINT = switches.contains(.ignoreSIGINT)
        configuration.findTPM()
        return configuration
    }

    static func require(_ word: String, among choices: [String]) throws(UsageError) {
        guard choices.contains(word) else {
            throw UsageError("\(word.quoted) is not one of \(choices.joined(separator: ", ")).")
        }
    }
}
