import JSONRPC
import SmartCard

extension Param<Set<Guard>> {
    /// `force`, for methods that have these guards.
    package static func force(_ guards: [Guard]) -> Param<Set<Guard>> {
        let name = ValueType<Guard>.choice(guards.map { ($0.name, $0) })
        return Param("force", name.list(count: 0...16).map(Set.init), "Guards to override.").defaulting(to: [])
            .namedOnly
    }
}
