import JSONRPC
import Posix
import Worker

/// One thing that the executable can be asked to do. Making one checks its command line, and does nothing yet.
protocol Command {
    /// Returns the exit status.
    func run() throws -> Int32
}

/// A command that is asked for by its name.
protocol NamedCommand: Command {
    static var name: String { get }
    static var help: String { get }
    /// The options and switches that only it takes.
    static var ownFlags: [String] { get }

    init(_ invocation: Invocation, _ configuration: Configuration) throws
}

extension NamedCommand {
    static var ownFlags: [String] { [] }

    static func refuseOperands(of invocation: Invocation) throws(UsageError) {
        guard invocation.operands.isEmpty else { throw UsageError("\(name) takes no arguments.") }
    }
}

extension Invocation {
    static var namedCommands: [any NamedCommand.Type] {
        [
            CallCommand.self, WatchCommand.self, AgentCommand.self, AgeIdentityCommand.self, DoctorCommand.self,
            SchemaCommand.self,
            VirtualCardCommand.self,
            CompletionCommand.self,
        ]
    }

    func command() throws -> any Command {
        let configuration = try configuration()
        if switches.contains(.help) { return try HelpCommand(self, configuration) }
        if switches.contains(.version) { return VersionCommand() }

        if self[.agePlugin] != nil || Process.name == AgePlugin.name { return try AgePlugin(self, configuration) }

        for owner in Self.namedCommands where owner.name != words.first {
            for flag in givenFlags where owner.ownFlags.contains(flag) {
                throw UsageError("\(flag) belongs to \(owner.name).")
            }
        }
        guard let name = words.first else { return ServeCommand(configuration: configuration) }
        guard let command = Self.namedCommands.first(where: { $0.name == name }) else {
            let names = Self.namedCommands.map { $0.name }
            throw UsageError("There is no command \(name.quoted).\(name.suggestion(from: names))")
        }
        return try command.init(self, configuration)
    }
}
