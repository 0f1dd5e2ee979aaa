import JSON
import Posix
import Worker

/// `cardpipe watch`.
struct WatchCommand: NamedCommand {
    static let name = "watch"
    static let ownFlags = [Invocation.Option.read.rawValue]
    static let help = """
        Usage: cardpipe watch [--read uid|ndef|identify] [OPTIONS]

        Prints a line of JSON for each reader and card that comes or goes, beginning with those that
        are there, until it is interrupted. With --reader, only for readers with that in their name.
        With --read, also a line for each tap: a tag's UID, its records too, or any card's kind.
        """

    private let configuration: Configuration
    private let read: String?

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        try Self.refuseOperands(of: invocation)
        self.configuration = configuration
        read = invocation[.read]
        if let read { try Invocation.require(read, among: ["uid", "ndef", "identify"]) }
    }

    func run() throws -> Int32 {
        try Process.onTermination(orHangUpOf: .standardOutput) { Process.exit(0) }
        let host = LocalHost(configuration)
        let wanted = Array((configuration.desk.reader ?? "").lowercased().utf8)
        host.notify("reader.subscribe", ["read": read.map(JSON.string)])
        while let message = host.nextMessage(), let params = message["params"]?.object {
            let reader = Array((params["reader"]?.string ?? "").lowercased().utf8)
            guard reader.indices.contains(where: { reader[$0...].starts(with: wanted) }) else { continue }
            try writeLine(JSON.object(JSONObject(present: [("event", message["method"])]).merging(params)).text)
        }
        return 0
    }
}
