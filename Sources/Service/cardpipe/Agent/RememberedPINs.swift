import Posix

/// The PINs that `--remember-pin` keeps: in memory, and only once a key has accepted them.
final class RememberedPINs: Sendable {
    /// One client's use of a key, for which others wait.
    private final class Turn: Sendable {
        let end = Monitor<(isOver: Bool, failure: SharedFailure?)>((false, nil))
    }

    /// The alarm's clock stops in suspend, so it rings this often to wipe what has expired meanwhile.
    private static let sweepInterval = Duration.seconds(10)

    private let lifetime: Duration
    /// Each expires at a `timeSinceBoot()`.
    private let entries = Monitor<[OfferedKey: (pin: String, expiry: Duration)]>([:])
    private let excluded = Monitor<Set<OfferedKey>>([])
    private let turns = Monitor<[OfferedKey: Turn]>([:])
    private let alarm = Alarm()

    init(for lifetime: Duration) { self.lifetime = lifetime }

    func pin(of key: OfferedKey) -> String? {
        dropExpired()
        return entries.read { $0[key]?.pin }
    }

    func remember(_ pin: String, of key: OfferedKey) {
        guard !excluded.read({ $0.contains(key) }) else { return }
        entries.withLock { $0[key] = (pin, timeSinceBoot() + lifetime) }
        dropExpired()
    }

    func forget(_ key: OfferedKey) { entries.withLock { $0[key] = nil } }

    func forgetAll() { entries.withLock { $0 = [:] } }

    func neverRemember(_ key: OfferedKey) {
        excluded.withLock { _ = $0.insert(key) }
        forget(key)
    }

    /// Lets one client at a time use a key. Those that wait share its question, and a stale PIN costs one try in all.
    func takingTurns<Value>(for key: OfferedKey, as client: AgentClient, _ work: () throws -> Value) throws -> Value {
        guard lifetime > .zero else { return try work() }
        let own = Turn()
        while let other = turns.withLock({ turns -> Turn? in
            defer { turns[key] = turns[key] ?? own }
            return turns[key]
        }) {
            while !other.end.wait(until: .now + .milliseconds(50), for: \.isOver) {
                guard client.isWaiting else { throw CommandError(description: "The client has left.") }
            }
            if let failure = other.end.read(\.failure) { throw failure }
        }
        var failure: SharedFailure?
        defer {
            turns.withLock { $0[key] = nil }
            own.end.withLock { $0 = (true, failure) }
        }
        do { return try work() } catch let error as SharedFailure where client.isWaiting {
            failure = error
            throw error
        }
    }

    private func dropExpired() {
        let now = timeSinceBoot()
        let nextExpiry = entries.withLock { entries in
            entries = entries.filter { $0.value.expiry > now }
            return entries.values.map(\.expiry).min()
        }
        guard let nextExpiry else { return }
        alarm.ring(noLaterThan: .now + min(nextExpiry - now, Self.sweepInterval)) { self.dropExpired() }
    }
}

/// The user's answer to a question, or the lack of one, which also holds for the clients that wait behind it.
struct SharedFailure: Error, CustomStringConvertible {
    let description: String
}
