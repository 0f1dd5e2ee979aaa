/// All that is said about a method. Param checks, discovery and the reference come from it.
package struct Declaration: Sendable {
    package let name: String
    package let summary: String
    package var params: [ParamInfo]
    package let resultSchema: JSONObject
    package let resultExample: JSON
    /// Beyond the errors that any request can get.
    package var errors: [ErrorKind]
    /// Further `x-` members for its entry in the OpenRPC document.
    package var extensions: JSONObject = [:]

    package init<Value>(
        _ name: String, _ summary: String, params: [ParamInfo] = [], returns result: Shape<Value>,
        errors: [ErrorKind] = []
    ) {
        (self.name, self.summary, self.params, self.errors) = (name, summary, params, errors)
        (resultSchema, resultExample) = (result.schema, result.example)
    }

    package func arguments(from given: JSON?) throws(RPCError) -> Arguments {
        let named = try given?.array.map(name) ?? given?.object ?? [:]
        return try Arguments(named, for: params, of: name)
    }

    /// Required params get a value each. Optional ones, from the left, share what is left over.
    private func name(_ values: [JSON]) throws(RPCError) -> JSONObject {
        let positional = params.filter(\.isPositional)
        guard values.count <= positional.count else {
            let names = positional.isEmpty ? "" : " (\(positional.map(\.name).joined(separator: ", ")))"
            throw RPCError(
                .invalidParams,
                "\(name) takes at most \(positional.count) params by position\(names), not \(values.count). "
                    + "To give any other, pass them all by name.")
        }
        var spare = values.count - positional.count(where: \.isRequired)
        let filled = positional.filter { param in
            if !param.isRequired { spare -= 1 }
            return param.isRequired || spare >= 0
        }
        return JSONObject(zip(filled, values).map { ($0.name, $1) })
    }
}
