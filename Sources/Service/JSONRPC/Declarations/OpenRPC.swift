import JSON

/// Describes a server in OpenRPC 1.3.
package enum OpenRPC {
    /// OpenRPC has no place for a server's notifications or for error kinds, so they go into `x-` members.
    ///
    /// The kinds are those that a method declares, and those that any message can get.
    package static func document(
        info: JSON, methods: [Declaration], notifications: [JSON], errorData: (ErrorKind) -> JSON
    ) -> JSON {
        let errors = distinct(ErrorKind.ofJSONRPC + methods.flatMap(\.errors).sorted { $0.code < $1.code })
        return [
            "openrpc": "1.3.2",
            "info": info,
            "methods": .array(methods.map(describe)),
            "x-notifications": .array(notifications),
            "x-errors": .array(
                errors.map {
                    [
                        "kind": .string($0.name), "code": JSON($0.code), "summary": .string($0.summary),
                        "data": errorData($0),
                    ]
                }),
        ]
    }

    private static func describe(_ method: Declaration) -> JSON {
        let exampleParams = method.params.compactMap { param in
            param.example.map { ["name": .string(param.name), "value": $0] as JSON }
        }
        let example: JSON = [
            "name": "example", "params": .array(exampleParams),
            "result": ["name": "result", "value": method.resultExample],
        ]
        let errors = distinct([.invalidParams] + method.errors)
        let entry: JSONObject = [
            "name": .string(method.name),
            "summary": .string(method.summary),
            "params": .array(method.params.map(describe)),
            "result": ["name": "result", "schema": .object(method.resultSchema)],
            "errors": .array(
                errors.sorted { $0.code < $1.code }.map { ["code": JSON($0.code), "message": .string($0.name)] }),
            "examples": [example],
        ]
        return .object(entry.merging(method.extensions))
    }

    private static func distinct(_ kinds: [ErrorKind]) -> [ErrorKind] {
        kinds.reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
    }

    private static func describe(_ param: ParamInfo) -> JSON {
        [
            "name": .string(param.name),
            "summary": .string(param.summary),
            "required": .bool(param.isRequired),
            "schema": .object(param.schema),
            "x-named-only": param.isPositional ? nil : true,
        ]
    }
}
