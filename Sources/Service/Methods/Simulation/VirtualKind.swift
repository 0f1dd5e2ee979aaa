import JSON
import JSONRPC
import Posix
import Simulator
import SmartCard

/// A kind of card that `sim.create` can make.
package struct VirtualKind {
    let chip: any PersistentChip.Type
    let params: [ParamInfo]
    /// What it adds to the result's schema, and to its example.
    let members: JSONObject
    let example: JSONObject
    let make: (Arguments) throws -> (card: VirtualCard, issued: JSONObject)

    /// `issued` are what the card's owner would be given with it. Other kinds lack them, so they must be optional.
    package init<Issued>(
        _ chip: any PersistentChip.Type, params: [ParamInfo], issued: [Field<Issued>],
        make: @escaping (Arguments) throws -> (card: VirtualCard, issued: Issued)
    ) {
        let shape = Shape.object(issued)
        self.chip = chip
        self.params = params
        members = shape.schema["properties"]?.object ?? [:]
        example = shape.example.object ?? [:]
        self.make = { arguments in
            let (card, issued) = try make(arguments)
            return (card, shape.encode(issued).object ?? [:])
        }
    }

    var name: String { chip.kind }

    /// Those of the applications, a host's own, and the card that has none.
    static func all(of applications: [any Application.Type]) -> [VirtualKind] {
        let blank = VirtualKind(BlankChip.self, params: [], issued: []) { _ in (try VirtualCard(BlankChip()), ()) }
        return applications.compactMap { $0.virtualKind } + [scripted, blank]
    }
}

/// A virtual card that is the same in every process.
package struct SampleCard: Sendable {
    package let name: String
    /// The params with which `sim.create` makes others like it.
    let likeness: JSONObject
    private let atr: ATR
    private let make: @Sendable () throws -> VirtualCard

    package init(
        _ name: String, like likeness: JSONObject, atr: ATR = .simulated,
        make: @escaping @Sendable () throws -> VirtualCard
    ) {
        self.name = name
        self.likeness = likeness
        self.atr = atr
        self.make = make
    }

    /// With a folder, it is the card `default` there, which starts out as this one.
    func card(in folder: CardFolder?) throws -> VirtualCard {
        guard let folder else { return VirtualCard(atr: atr, deferring: make) }
        let card = try folder.card(named: Simulation.defaultCard, orElse: make)
        guard card.kind == likeness["kind"]?.string else {
            throw RPCError(
                .invalidParams,
                "The default card of --cards is of the kind \(card.kind ?? ""), so it cannot be \(name). "
                    + "Choose another folder.")
        }
        return card
    }
}

/// For `Worker`, which does not import `Simulator`.
package typealias VirtualCardFolder = CardFolder

extension CardFolder {
    package init(at path: Path, for applications: [any Application.Type]) {
        self.init(at: path) { VirtualKind.all(of: applications).map(\.chip) }
    }
}
