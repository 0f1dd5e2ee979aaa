import Desk
import JSON
import JSONRPC
import Posix
import Simulator

/// `sim.create`, whose params and result depend on the kind of card.
struct CardCreation {
    let declaration: Declaration
    private let kinds: [VirtualKind]
    private let kindParam: Param<Int>

    init(for applications: [any Application.Type]) {
        kinds = VirtualKind.all(of: applications)
        kindParam = Param(
            "kind", .choice(kinds.enumerated().map { ($1.name, $0) }), "A blank card has no applications.",
            example: .string(kinds[0].name))

        let named = Shape<String>.object(Field("card", .text(example: "card-2"), "The name for sim.insert.") { $0 })
        let members = kinds.reduce(named.schema["properties"]?.object ?? [:]) { $0.merging($1.members) }
        let result = Shape<JSON>.json(
            named.schema.merging(["properties": .object(members)]),
            example: Self.result(name: "card-2", issued: kinds[0].example))
        declaration = Declaration(
            "sim.create", "Makes a virtual card, off the reader. The worker learns neither its MAC key nor its CSCA.",
            params: infos(kindParam) + kinds.flatMap(\.params), returns: result, errors: [.storage, .corrupt, .busy])
    }

    static func result(name: String, issued: JSONObject) -> JSON {
        .object(JSONObject([("card", .string(name))]).merging(issued))
    }

    func make(_ arguments: Arguments) throws -> (card: VirtualCard, issued: JSONObject) {
        let kind = kinds[try kindParam.value(in: arguments)]
        return try kind.make(
            Arguments(arguments.values, for: infos(kindParam) + kind.params, of: "A \(kind.name) card"))
    }

    /// `unstored` counts the cards that are still on their way to the disk.
    func method(addingTo readers: VirtualReaders, at desk: Desk, unstored: Monitor<Int>) -> Method {
        func create(_ arguments: Arguments) throws -> JSON {
            let (card, issued) = try make(arguments)
            return Self.result(name: try readers.add(card), issued: issued)
        }
        guard readers.hasFolder else { return Method(declaration, .immediate(create)) }
        return Method(
            declaration,
            .deferred { arguments, call in
                unstored.withLock { $0 += 1 }
                let work = try desk.runOnHost({ try create(arguments) }) { outcome in
                    unstored.withLock { $0 -= 1 }
                    call.settle(outcome)
                }
                call.onCancel(work.cancel)
            })
    }
}
