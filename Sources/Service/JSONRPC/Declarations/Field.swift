import JSON

/// One member of an object in a result.
package struct Field<Owner>: Sendable {
    let name: String
    let schema: JSON
    let isRequired: Bool
    let example: JSON?
    let encode: @Sendable (Owner) -> JSON?

    package init<Value>(
        _ name: String, _ shape: Shape<Value>, _ summary: String? = nil, _ get: @escaping @Sendable (Owner) -> Value
    ) {
        self.init(name, shape, summary, isRequired: true, inExample: true, get)
    }

    /// A member that is left out when it has no value.
    package static func optional<Value>(
        _ name: String, _ shape: Shape<Value>, _ summary: String?, inExample: Bool = true,
        _ get: @escaping @Sendable (Owner) -> Value?
    ) -> Self {
        Self(name, shape, summary, isRequired: false, inExample: inExample, get)
    }

    private init<Value>(
        _ name: String, _ shape: Shape<Value>, _ summary: String?, isRequired: Bool, inExample: Bool,
        _ get: @escaping @Sendable (Owner) -> Value?
    ) {
        self.name = name
        self.isRequired = isRequired
        schema = .object(shape.schema.merging(["description": summary.map(JSON.string)]))
        example = inExample ? shape.example : nil
        encode = { get($0).map(shape.encode) }
    }
}
