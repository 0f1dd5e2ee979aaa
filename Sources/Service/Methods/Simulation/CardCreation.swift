import JSON
import JSONRPC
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
            params: infos(kindParam) + kinds.flatMap(\.params), returns: result, errors: [.storage, .corrupt])
    }

    static func result(name: String, issued: JSONObject) -> JSON {
        .object(JSONObject([("card", .string(name))]).merging(issued))
    }

    func make(_ arguments: Arguments) throws -> (card: VirtualCard, issued: JSONObject) {
        let kind = kinds[try kindParam.value(in: arguments)]
        return try kind.make(
            Arguments(arguments.values, for: infos(kindParam) + kind.params, of: "A \(kind.name) card"))
    }

    func method(addingTo readers: VirtualReaders) -> Method {
        Method(
            declaration,
            .immediate { arguments in
                let (card, issued) = try make(arguments)
                return Self.result(name: try readers.add(card), issued: issued)
            })
    }
}
