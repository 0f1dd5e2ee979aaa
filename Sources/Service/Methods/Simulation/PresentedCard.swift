import JSONRPC
import Posix
import Simulator

/// A virtual card that is on its way to pcscd, through vpcd.
package struct PresentedCard {
    /// What `sim.create` says of it; nil for a sample card.
    package private(set) var papers: JSON?
    private let card: VirtualCard?

    /// The sample card of this kind or, with `options`, one that `sim.create` makes from them.
    package init(_ kind: Configuration.Simulation, options: ((Declaration) throws -> JSONObject)?) throws {
        guard let options else {
            card = kind.card()
            return
        }
        let reader = VirtualReader()
        let host = LocalHost(Configuration(simulation: .empty), virtualReader: reader)
        let base: JSONObject = ["kind": kind == .passport ? "passport" : "ton", "state": kind == .tonNew ? "new" : nil]
        let params = base.merging(try options(host.declaration(of: "sim.create")))
        let answer = host.call("sim.create", .object(params))
        guard let name = answer["result"]?["card"]?.string else {
            throw RPCError(.invalidParams, answer["error"]?["message"]?.string ?? "")
        }
        papers = answer["result"]
        card = reader.take(name)
    }

    /// Returns when vpcd hangs up.
    package func serve(port: UInt16?) throws(SystemError) {
        if let card { try VPCDLink(port: port ?? VPCDLink.defaultPort).serve(card) }
    }
}
