import Posix

/// The PINs that `--remember-pin` keeps: in memory, and only once a key has accepted them.
final class RememberedPINs: Sendable {
    /// The alarm's clock stops in suspend, so it rings this often to wipe what has expired meanwhile.
    private static let sweepInterval = Duration.seconds(10)

    private let lifetime: Duration
    /// Each expires at a `timeSinceBoot()`.
    private let entries = Monitor<[OfferedKey: (pin: String, expiry: Duration)]>([:])
    private let alarm = Alarm()

    init(for lifetime: Duration) { self.lifetime = lifetime }

    func pin(of key: OfferedKey) -> String? {
        dropExpired()
        return entries.read { $0[key]?.pin }
    }

    func remember(_ pin: String, of key: OfferedKey) {
        entries.withLock { $0[key] = (pin, timeSinceBoot() + lifetime) }
        dropExpired()
    }

    func forget(_ key: OfferedKey) { entries.withLock { $0[key] = nil } }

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
