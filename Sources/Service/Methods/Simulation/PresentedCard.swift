import JSON
import JSONRPC
import Posix
import Simulator

/// A virtual card that is on its way to pcscd, through vpcd.
package struct PresentedCard {
    /// What `sim.create` would say of it; nil for a sample card.
    package let issued: JSON?
    private let card: VirtualCard

    package init(_ sample: SampleCard, in folder: CardFolder?) throws {
        issued = nil
        card = try sample.card(in: folder)
    }

    /// A new card like the sample. `options` gives further params, once it knows those of `sim.create`.
    package init(
        like sample: SampleCard, in folder: CardFolder?, of applications: [any Application.Type],
        options: (Declaration) throws -> JSONObject
    ) throws {
        let creation = CardCreation(for: applications)
        let params = sample.likeness.merging(try options(creation.declaration))
        let made = try creation.make(creation.declaration.arguments(from: .object(params)))
        let name = try folder?.add(made.card) ?? "card-1"
        issued = CardCreation.result(name: name, issued: made.issued)
        card = try folder?.card(named: name) ?? made.card
    }

    /// Returns when vpcd hangs up.
    package func serve(port: UInt16?) throws {
        try VPCDLink(port: port ?? VPCDLink.defaultPort).serve(card)
    }
}
