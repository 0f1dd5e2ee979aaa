import JSONRPC
import Posix
import Worker

/// `cardpipe virtual-card`.
struct VirtualCardCommand: NamedCommand {
    static let name = "virtual-card"
    static let ownFlags = [Invocation.Option.port.rawValue]
    static let help = """
        Usage: cardpipe virtual-card ton|ton-new|passport|tag|security-key|scripted [name=value ...]
                                     [--port N] [--cards DIR]

        Presents a virtual card to pcscd, through vpcd on 127.0.0.1, until it is ended. With params of
        sim.create it makes a new card, and prints what its owner would be given.
        """

    private let configuration: Configuration
    private let kind: String
    private let params: [[UInt8]]
    private let port: UInt16?

    init(_ invocation: Invocation, _ configuration: Configuration) throws {
        guard let kind = invocation.operands.first else { throw UsageError("virtual-card takes one kind of card.") }
        try Invocation.require(kind, among: configuration.samples.map(\.name))
        port = try invocation[.port].map { text in
            guard let port = UInt16(text), port > 0 else { throw UsageError("--port needs a number from 1 to 65535.") }
            return port
        }
        self.configuration = configuration
        self.kind = kind
        params = invocation.params
    }

    func run() throws -> Int32 {
        let card = try configuration.virtualCard(
            kind, options: params.isEmpty ? nil : { try CallArguments(params, for: $0).params })
        if let issued = card?.issued { try writeLine(issued.text) }
        do {
            try card?.serve(port: port)
        } catch let error as SystemError {
            guard error.isClosedPipe else {
                throw CommandError(
                    description:
                        "cannot reach vpcd on 127.0.0.1: \(error). Is pcscd running with vsmartcard-vpcd on this port?")
            }
        }
        throw CommandError(description: "vpcd hung up, so the card is gone. Has pcscd stopped?")
    }
}
