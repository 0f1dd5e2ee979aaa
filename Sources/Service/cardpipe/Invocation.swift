import JSONRPC
import Posix
import Worker

/// The command line, cut into options and other words. Each `Command` takes from it what is its own.
struct Invocation {
    /// Options that take a value.
    enum Option: String, CaseIterable {
        case simulate = "--simulate"
        case home = "--home"
        case cards = "--cards"
        case reader = "--reader"
        case askPIN = "--ask-pin"
        case port = "--port"
        case field = "--field"
        case read = "--read"
        case socket = "--socket"
        case key = "--key"
        case rememberPIN = "--remember-pin"
        case certificate = "--certificate"
        case upstream = "--upstream"
        case agePlugin = "--age-plugin"

        var isPath: Bool { [.home, .cards, .socket, .certificate, .upstream].contains(self) }
    }

    enum Switch: String, CaseIterable {
        case trace = "--trace"
        case ignoreSIGINT = "--ignore-sigint"
        case raw = "--raw"
        case check = "--check"
        case yes = "--yes"
        case detach = "--detach"
        case help = "--help"
        case version = "--version"
    }

    static var flags: [String] { Option.allCases.map(\.rawValue) + Switch.allCases.map(\.rawValue) }

    /// As they came, since some hold paths.
    private var rawWords: [[UInt8]] = []
    private var values: [Option: [[UInt8]]] = [:]
    private(set) var switches: Set<Switch> = []

    init(arguments: [[UInt8]]) throws(UsageError) {
        var rest = arguments[...]
        while let argument = rest.popFirst() {
            guard argument.starts(with: "-".utf8) else {
                rawWords.append(argument)
                continue
            }
            let parts = argument.split(separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            let flag = String(decoding: parts[0], as: UTF8.self)
            var value = parts.dropFirst().first.map(Array.init)
            if let option = Option(rawValue: flag) {
                if value == nil, rest.first?.starts(with: "--".utf8) == false { value = rest.popFirst() }
                guard let value, !value.isEmpty else { throw UsageError("\(flag) needs a value.") }
                guard option.isPath || String(validating: value, as: UTF8.self) != nil else {
                    throw UsageError("The value of \(flag) is not UTF-8.")
                }
                values[option, default: []].append(value)
                while option == .certificate, !rawWords.isEmpty, rest.first?.starts(with: "-".utf8) == false {
                    values[option]?.append(rest.removeFirst())
                }
            } else if let known = flag == "-h" ? .help : Switch(rawValue: flag) {
                guard value == nil else { throw UsageError("\(flag) takes no value.") }
                switches.insert(known)
            } else {
                let isCall = rawWords.first == Array(CallCommand.name.utf8)
                let advice = isCall ? " A method's params are written as name=value." : ""
                throw UsageError("There is no option \(flag.quoted).\(flag.suggestion(from: Self.flags))\(advice)")
            }
        }
    }

    /// For looking names up. What is not UTF-8 in them matches none.
    var words: [String] { rawWords.map { String(decoding: $0, as: UTF8.self) } }

    /// The words after a command's name and its first operand: the params of a method.
    var params: [[UInt8]] { Array(rawWords.dropFirst(2)) }

    var givenFlags: [String] { values.keys.map(\.rawValue) + switches.map(\.rawValue) }

    /// The last one counts.
    subscript(option: Option) -> String? { all(option).last }

    func all(_ option: Option) -> [String] { (values[option] ?? []).map { String(decoding: $0, as: UTF8.self) } }

    func path(_ option: Option) -> Path? { paths(option).last }

    func paths(_ option: Option) -> [Path] { (values[option] ?? []).map(Path.init(bytes:)) }

    /// The words after the command's name.
    var operands: [String] { Array(words.dropFirst()) }

    /// The worker that the options describe. Call it before any thread starts.
    func configuration() throws -> Configuration {
        var configuration = Configuration()
        configuration.cardsPath = path(.cards)
        guard self[.cards] == nil || self[.simulate] != nil || words.first == VirtualCardCommand.name else {
            throw UsageError("--cards needs --simulate.")
        }
        if let sample = self[.simulate] {
            try Self.require(sample, among: configuration.samples.map(\.name) + [Configuration.noCard])
            try configuration.simulate(sample)
        }
        if let mode = self[.askPIN] {
            try Self.require(mode, among: Configuration.PINMode.allCases.map(\.rawValue))
            configuration.desk.pinMode = Configuration.PINMode(rawValue: mode)
        }
        configuration.homePath = path(.home)
        configuration.desk.reader = self[.reader] ?? Process.environment("CARDPIPE_READER")
        configuration.desk.isTracing = switches.contains(.trace)
        configuration.ignoresSIGINT = switches.contains(.ignoreSIGINT)
        configuration.findMachine()
        return configuration
    }

    static func require(_ word: String, among choices: [String]) throws(UsageError) {
        guard choices.contains(word) else {
            throw UsageError("\(word.quoted) is not one of \(choices.joined(separator: ", ")).")
        }
    }
}
