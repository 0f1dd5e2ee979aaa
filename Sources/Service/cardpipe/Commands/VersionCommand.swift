import Worker

/// `cardpipe --version`.
struct VersionCommand: Command {
    func run() throws -> Int32 {
        try writeLine("cardpipe \(Worker.version)")
        return 0
    }
}
