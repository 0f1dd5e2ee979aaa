import JSON
import JSONRPC

/// The steps of a `chain.run`, checked as far as they can be without a card.
struct ChainPlan {
    struct PlannedStep {
        let name: String
        let operation: Operation
        let arguments: Arguments
        /// The step's next phase. Nil while its arguments hold references, which can be checked only in its turn.
        var phase: Phase?
        let condition: (pointer: JSONPointer, value: JSON)?
        let expectation: JSON?

        var needs: Operation.Needs { operation.needs.given(arguments) }
    }

    static let stepLimit = 256

    private static let name = Param(
        "name", .text(bytes: 1...128), "The step's key in the results; its index if absent."
    ).optional
    private static let method = Param(
        "method", .text(bytes: 1...128),
        "An application's method, such as ton.sign or vault.sign; card.transmit; or card.identify.")
    private static let params = Param(
        "params", .structured, #"The method's params. A value {"$ref": POINTER} is taken from the results so far."#
    ).optional
    private static let when = Param(
        "when", .condition, "Skips the step unless the result at ref exists and equals this value."
    ).optional
    private static let expect = Param("expect", .object, "Stops the chain unless the result has these values.").optional
    private static let members = infos(name, method, params, when, expect)

    static var stepsParam: Param<[JSON]> {
        let schema: JSONObject = [
            "title": "Step", "type": "object", "required": ["method"], "additionalProperties": false,
            "properties": .object(JSONObject(members.map { ($0.name, $0.describedSchema) })),
        ]
        let step = ValueType("an object", schema: schema, decode: ValueType.object.decode)
        let example: JSON = [
            ["name": "add", "method": "ton.addKeyIntoKeyChain", "params": ["newKey": "C0FFEE"]],
            ["name": "read", "method": "ton.getKeyFromKeyChain", "params": ["keyHmac": ["$ref": "/add/message"]]],
        ]
        return Param("steps", step.list(count: 1...stepLimit), "The operations, in order.", example: example)
    }

    private(set) var steps: [PlannedStep] = []
    private var names: Set<String> = []

    init(_ steps: [JSON], operations: [String: Operation]) throws(RPCError) {
        for (index, step) in steps.enumerated() {
            do {
                let planned = try plan(step, defaultName: String(index), operations)
                self.steps.append(planned)
                names.insert(planned.name)
            } catch {
                let label = step["name"]?.string ?? String(index)
                let annotate = step["method"]?.string.flatMap { operations[$0]?.annotate } ?? { $0 }
                throw annotate(RPCError(mapping: error)).inChain(at: label.abridged, completed: [])
            }
        }
    }

    private func plan(_ step: JSON, defaultName: String, _ operations: [String: Operation]) throws -> PlannedStep {
        let given = try Arguments(step.object ?? [:], for: Self.members, of: "A step")
        let name = try Self.name.value(in: given) ?? defaultName
        guard !names.contains(name) else {
            throw RPCError.invalidParam("name", "Two steps are named \(name.quoted). Give each its own name.")
        }
        let method = try Self.method.value(in: given)
        guard let operation = operations[method] else {
            throw RPCError.invalidParam(
                "method", "\(method.quoted) cannot be a step.\(method.suggestion(from: operations.keys.sorted()))")
        }

        let arguments = try operation.declaration.arguments(from: Self.params.value(in: given))
        let condition = try Self.when.value(in: given)
        let expectation = try Self.expect.value(in: given)
        var referring: Set<String> = []
        for (param, value) in arguments.values.members where try checkReferences(in: value, param: param) {
            referring.insert(param)
        }
        _ = try expectation.map { try checkReferences(in: $0, param: "expect") }
        _ = try condition.map { try checkReferences(in: $0.value, param: "when") }

        if !referring.isEmpty {
            for param in operation.declaration.params where !referring.contains(param.name) {
                try param.check(arguments)
            }
        }
        return PlannedStep(
            name: name, operation: operation, arguments: arguments,
            phase: referring.isEmpty ? try operation.check(arguments) : nil,
            condition: try condition.map { (try pointer($0.ref, param: "when"), $0.value) }, expectation: expectation)
    }

    /// Returns whether the value holds any reference.
    private func checkReferences(in value: JSON, param: String) throws -> Bool {
        var count = 0
        _ = try value.replacingReferences { reference in
            _ = try pointer(reference, param: param)
            count += 1
            return .null
        }
        return count > 0
    }

    private func pointer(_ reference: JSON, param: String) throws(RPCError) -> JSONPointer {
        guard let pointer = reference.string.flatMap(JSONPointer.init), let target = pointer.tokens.first else {
            throw .invalidParam(
                param, #"A reference in \#(param.quoted) must be a JSON Pointer, such as "/add/message"."#)
        }
        guard names.contains(target) else {
            let earlier = steps.map(\.name)
            throw .invalidParam(
                param,
                "\(param.quoted) refers to \(target.quoted), which is no earlier step.\(target.suggestion(from: earlier))"
            )
        }
        return pointer
    }
}

extension ValueType<JSON> {
    fileprivate static let object = Self("an object", schema: ["type": "object"]) { json throws(InvalidValue) in
        guard json.object != nil else { throw InvalidValue(wrongType: json) }
        return json
    }

    fileprivate static let structured = Self("an object or an array", schema: ["type": ["object", "array"]]) {
        json throws(InvalidValue) in json.array == nil ? try object.decode(json) : json
    }
}

extension ValueType<(ref: JSON, value: JSON)> {
    fileprivate static var condition: Self {
        let schema: JSONObject = [
            "type": "object", "required": ["ref", "equals"], "additionalProperties": false,
            "properties": ["ref": ["type": "string"], "equals": [:]],
        ]
        return Self(#"an object with just "ref" and "equals""#, schema: schema) { json throws(InvalidValue) in
            guard let members = json.object?.members else { throw InvalidValue(wrongType: json) }
            guard members.count == 2, let ref = json["ref"], let value = json["equals"] else {
                throw InvalidValue("it has other members")
            }
            return (ref, value)
        }
    }
}
