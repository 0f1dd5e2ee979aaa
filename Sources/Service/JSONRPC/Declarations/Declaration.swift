import JSON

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
        self.name = name
        self.summary = summary
        self.params = params
        self.errors = errors
        resultSchema = result.schema
        resultExample = result.example
    }

    package func arguments(from given: JSON?) throws(RPCError) -> Arguments {
        // vscode-jsonrpc sends [null] for no params.
        guard let given, given != [], given != [.null] else { return Arguments(values: JSONObject([])) }
        let named = try given.array.map(name) ?? given.object ?? [:]
        return try Arguments(named, for: params, of: name)
    }

    /// Required params get a value each. Optional ones, from the left, share what is left over.
    private func name(_ values: [JSON]) throws(RPCError) -> JSONObject {
        var spare = values.count - params.count { $0.isPositional && $0.isRequired }
        var named: JSONObject = [:]
        for index in params.indices where params[index].isPositional && named.members.count < values.count {
            if !params[index].isRequired { spare -= 1 }
            if params[index].isRequired || spare >= 0 { named.append(params[index].name, values[named.members.count]) }
        }
        guard named.members.count == values.count else {
            let names = named.keys.isEmpty ? "" : " (\(named.keys.joined(separator: ", ")))"
            throw RPCError(
                .invalidParams,
                "\(name) takes at most \(named.keys.count) params by position\(names), not \(values.count). "
                    + "To give any other, pass them all by name.")
        }
        return named
    }
}
