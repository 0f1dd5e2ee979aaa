import JSONRPC

extension Param<Set<String>> {
    /// `force`, for methods that have these guards.
    static func force(_ guards: String...) -> Self {
        let name = ValueType<String>.choice(guards.map { ($0, $0) })
        return Param("force", name.list(count: 0...16).map(Set.init), "Guards to override.").defaulting(to: [])
            .namedOnly
    }
}
