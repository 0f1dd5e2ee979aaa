import Worker

/// `cardpipe schema`.
struct SchemaCommand: NamedCommand {
    static let name = "schema"
    static let help = """
        Usage: cardpipe schema

        Prints the OpenRPC document, with every method, notification and error.
        """

    private let configuration: Configuration

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        try Self.refuseOperands(of: invocation)
        self.configuration = configuration
    }

    func run() throws -> Int32 {
        try writeLine(configuration.openRPC.indentedText)
        return 0
    }
}
