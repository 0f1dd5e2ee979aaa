/// Finds methods by name. A group of them is built when first asked for, so that start-up pays for none.
package final class Router {
    private struct Group {
        let prefix: String
        let build: () -> [Method]
        var methods: [Method]?
    }

    private var groups: [Group] = []
    private var methodsByName: [String: Method] = [:]

    /// Adds a reason to the error for an unknown method, where there is a better one than a misspelling.
    package var explainMissing: (_ name: String) -> String? = { _ in nil }

    package init() {}

    /// Every name in the group must start with `prefix`.
    package func add(_ prefix: String, _ build: @escaping () -> [Method]) {
        groups.append(Group(prefix: prefix, build: build))
    }

    package var declarations: [Declaration] { groups.indices.flatMap(load).map(\.declaration) }

    package func method(named name: String) throws(RPCError) -> Method {
        if let method = methodsByName[name] { return method }
        for index in groups.indices where name.utf8.starts(with: groups[index].prefix.utf8) { _ = load(index) }
        if let method = methodsByName[name] { return method }
        let advice = explainMissing(name).map { " " + $0 } ?? name.suggestion(from: declarations.map(\.name))
        throw RPCError(.methodNotFound, "There is no method \(name.quoted).\(advice) rpc.discover lists them all.")
    }

    private func load(_ index: Int) -> [Method] {
        if let methods = groups[index].methods { return methods }
        let methods = groups[index].build()
        groups[index].methods = methods
        for method in methods { methodsByName[method.declaration.name] = method }
        return methods
    }
}
