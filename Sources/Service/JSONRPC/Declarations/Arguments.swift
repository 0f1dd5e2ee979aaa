import JSON

/// A request's params by name. Every name is a declared one, and null has become absent.
package struct Arguments: Sendable {
    package var values: JSONObject

    init(values: JSONObject) { self.values = values }

    /// Throws for a name that is not among `params`. `owner` is what has them, for the message.
    package init(_ given: JSONObject, for params: [ParamInfo], of owner: String) throws(RPCError) {
        for member in given.members where !params.contains(where: { $0.name == member.key }) {
            let names = params.map(\.name)
            let known = names.isEmpty ? "It takes none." : "It takes \(names.joined(separator: ", "))."
            throw .invalidParam(
                member.key.abridged,
                "\(owner) has no param \(member.key.quoted).\(member.key.suggestion(from: names)) \(known)")
        }
        values =
            given.members.contains { $0.value == .null }
            ? JSONObject(given.members.filter { $0.value != .null }) : given
    }
}

extension Arguments {
    package func requireOne(of first: String, _ second: String) throws(RPCError) {
        guard (values[first] == nil) != (values[second] == nil) else {
            throw .invalidParam(first, "Give exactly one of \(first.quoted) and \(second.quoted).")
        }
    }
}
