import JSON
import JSONRPC
import Simulator

/// A kind of card that `sim.create` can make.
package struct VirtualKind {
    let name: String
    let params: [ParamInfo]
    /// What it adds to the result's schema, and to its example.
    let members: JSONObject
    let example: JSONObject
    let make: (Arguments) throws -> (card: VirtualCard, papers: JSONObject)

    /// `papers` are what the card's owner would be given with it. Other kinds lack them, so they must be optional.
    package init<Papers>(
        _ name: String, params: [ParamInfo], papers: [Field<Papers>],
        make: @escaping (Arguments) throws -> (card: VirtualCard, papers: Papers)
    ) {
        let shape = Shape.object(papers)
        self.name = name
        self.params = params
        members = shape.schema["properties"]?.object ?? [:]
        example = shape.example.object ?? [:]
        self.make = { arguments in
            let (card, papers) = try make(arguments)
            return (card, shape.encode(papers).object ?? [:])
        }
    }
}

/// A virtual card that is the same in every process.
package struct SampleCard: Sendable {
    package let name: String
    /// The params with which `sim.create` makes others like it.
    let likeness: JSONObject
    let make: @Sendable () throws -> VirtualCard

    package init(_ name: String, like likeness: JSONObject, make: @escaping @Sendable () throws -> VirtualCard) {
        self.name = name
        self.likeness = likeness
        self.make = make
    }
}
