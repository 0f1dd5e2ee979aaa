import Glibc

/// A point on the monotonic clock, which is the one that `Monitor` sleeps on.
package struct Instant: Comparable, Sendable {
    private let sinceBoot: Duration

    package static var now: Instant {
        var time = Glibc.timespec()
        clock_gettime(CLOCK_MONOTONIC, &time)
        return Instant(sinceBoot: .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec))
    }

    var timespec: timespec {
        let (seconds, attoseconds) = sinceBoot.components
        return Glibc.timespec(tv_sec: Int(seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
    }

    package static func < (left: Instant, right: Instant) -> Bool { left.sinceBoot < right.sinceBoot }
    package static func + (start: Instant, span: Duration) -> Instant { Instant(sinceBoot: start.sinceBoot + span) }
    package static func - (end: Instant, start: Instant) -> Duration { end.sinceBoot - start.sinceBoot }
}

extension Duration {
    package var microseconds: Int { Int(self / .microseconds(1)) }
}

/// Blocks the calling thread.
package func sleep(for duration: Duration) {
    var end = (Instant.now + duration).timespec
    while clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nil) == EINTR {}
}

/// The earlier of two deadlines, either of which may not exist.
package func earliest(_ first: Instant?, _ second: Instant?) -> Instant? {
    guard let first, let second else { return first ?? second }
    return min(first, second)
}
