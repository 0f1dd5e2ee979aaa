/// A command line that makes no sense.
struct UsageError: Error {
    let message: String

    init(_ message: String) { self.message = message }
}

/// A command that could not do its work.
struct CommandError: Error, CustomStringConvertible {
    let description: String
}
