import Bytes
import JSON

/// A kind of result: its schema, an example, and its one way from a Swift value to JSON.
package struct Shape<Value>: Sendable {
    package let schema: JSONObject
    package let example: JSON
    package let encode: @Sendable (Value) -> JSON

    package init(schema: JSONObject, example: JSON, encode: @escaping @Sendable (Value) -> JSON) {
        self.schema = schema
        self.example = example
        self.encode = encode
    }

    package static func object(_ fields: Field<Value>...) -> Self { object(fields) }

    package static func object(_ fields: [Field<Value>]) -> Self {
        Self(
            schema: [
                "type": "object", "properties": .object(JSONObject(fields.map { ($0.name, $0.schema) })),
                "required": JSON(fields.filter(\.isRequired).map(\.name)),
            ],
            example: .object(JSONObject(present: fields.map { ($0.name, $0.example) }))
        ) { value in
            var object: JSONObject = [:]
            for field in fields { if let member = field.encode(value) { object.append(field.name, member) } }
            return .object(object)
        }
    }

    /// The same shape for another type, which `transform` turns into this one.
    package func from<Source>(_ transform: @escaping @Sendable (Source) -> Value) -> Shape<Source> {
        Shape<Source>(schema: schema, example: example) { [encode] in encode(transform($0)) }
    }

    package var list: Shape<[Value]> {
        Shape<[Value]>(schema: ["type": "array", "items": .object(schema)], example: [example]) { [encode] in
            .array($0.map(encode))
        }
    }

    /// Adds members to its schema.
    package func marked(_ members: JSONObject) -> Self {
        Self(schema: schema.merging(members), example: example, encode: encode)
    }

    /// Marks the member that says whether something is genuine. Where it is false, the shell and the clients fail.
    package func withVerdict(at pointer: String) -> Self { marked(["x-verdict": .string(pointer)]) }

    package func withExample(_ example: JSON) -> Self { Self(schema: schema, example: example, encode: encode) }

    /// Gives the schema a name, which generated clients use for its type.
    package func titled(_ title: String) -> Self {
        Self(schema: JSONObject([("title", .string(title))]).merging(schema), example: example, encode: encode)
    }
}

extension Shape<Void> {
    package static var nothing: Self { object([]) }
}

extension Shape<String> {
    package static func text(example: String) -> Self {
        Self(schema: ["type": "string"], example: .string(example)) { .string($0) }
    }

    /// One of a few strings, of which the first is the example.
    package static func oneOf(_ names: [String]) -> Self {
        Self(schema: ["type": "string", "enum": JSON(names)], example: .string(names.first ?? "")) { .string($0) }
    }
}

extension Shape where Value: CaseIterable & RawRepresentable<String> & Sendable {
    package static var anyCase: Self { Shape<String>.oneOf(Value.allCases.map(\.rawValue)).from { $0.rawValue } }
}

extension Shape<Int> {
    package static func integer(example: Int) -> Self {
        Self(schema: ["type": "integer"], example: JSON(example)) { JSON($0) }
    }
}

extension Shape<Bool> {
    package static func boolean(example: Bool) -> Self {
        Self(schema: ["type": "boolean"], example: .bool(example)) { .bool($0) }
    }
}

extension Shape<[UInt8]> {
    /// Upper-case hex, of exactly `count` bytes if that is given.
    package static func hex(bytes count: Int? = nil, example: String) -> Self {
        let pattern = count.map { "^[0-9A-F]{\($0 * 2)}$" } ?? "^([0-9A-F]{2})*$"
        return Self(
            schema: ["type": "string", "contentEncoding": "base16", "pattern": .string(pattern)],
            example: .string(example)
        ) { .string($0.hex) }
    }
}

extension Shape<JSON> {
    package static func json(_ schema: JSONObject, example: JSON) -> Self {
        Self(schema: schema, example: example) { $0 }
    }
}
