import Bytes
import Encryption
import Posix

/// The age program that has started this plugin, on stdin and stdout (c2sp.org/age-plugin).
final class AgeClient {
    private static let maxCommands = 4096
    private static let maxLineBytes = 1 << 14

    private var unread: ArraySlice<UInt8> = []

    /// All that it sends before it listens.
    func readCommands() throws -> [Stanza] {
        var commands: [Stanza] = []
        while case let command = try read(), command.type != "done" {
            guard commands.count < Self.maxCommands else {
                throw CommandError(description: "age has sent over \(Self.maxCommands) stanzas.")
            }
            commands.append(command)
        }
        return commands
    }

    /// Returns the body of its `ok`. Nil if it could not do that.
    @discardableResult
    func ask(_ command: Stanza) throws -> [UInt8]? {
        try Descriptor.standardOutput.write(command.encoded)
        let answer = try read()
        return answer.type == "ok" ? answer.body : nil
    }

    func tell(_ text: String) throws { try ask(Stanza("msg", body: Array(text.printable.utf8))) }

    /// age prints it and ends, and may not answer.
    func fail(_ text: String) { _ = try? ask(Stanza("error", ["internal"], body: Array(text.printable.utf8))) }

    func finish() throws(SystemError) { try Descriptor.standardOutput.write(Stanza("done").encoded) }

    private func read() throws -> Stanza {
        do { return try Stanza(readingLines: readLine) } catch is MalformedBytes {
            throw CommandError(description: "age has sent what is no stanza, or one that is too long.")
        }
    }

    private func readLine() throws -> ArraySlice<UInt8>? {
        var buffer = [UInt8](repeating: 0, count: 4096)
        while true {
            if let end = unread.firstIndex(of: 0x0A) {
                defer { unread = unread[(end + 1)...] }
                return unread[..<end]
            }
            let count = try Descriptor.standardInput.read(into: &buffer)
            guard count > 0, unread.count < Self.maxLineBytes else { return nil }
            unread = (Array(unread) + buffer[..<count])[...]
        }
    }
}
