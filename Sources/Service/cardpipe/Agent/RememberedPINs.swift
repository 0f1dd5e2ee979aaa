import Posix

/// The PINs that `--remember-pin` keeps: in memory, and only once a key has accepted them.
final class RememberedPINs: Sendable {
    private let lifetime: Duration
    private let entries = Monitor<[OfferedKey: (pin: String, expiry: Instant)]>([:])
    private let alarm = Alarm()

    init(for lifetime: Duration) { self.lifetime = lifetime }

    func pin(of key: OfferedKey) -> String? { entries.read { $0[key] }.flatMap { $0.expiry > .now ? $0.pin : nil } }

    func remember(_ pin: String, of key: OfferedKey) {
        guard lifetime > .zero else { return }
        entries.withLock { $0[key] = (pin, .now + lifetime) }
        dropExpired()
    }

    func forget(_ key: OfferedKey) { entries.withLock { $0[key] = nil } }

    private func dropExpired() {
        let next = entries.withLock { entries in
            entries = entries.filter { $0.value.expiry > .now }
            return entries.values.map(\.expiry).min()
        }
        if let next { alarm.ring(noLaterThan: next) { self.dropExpired() } }
    }
}
