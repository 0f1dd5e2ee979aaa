import Glibc

/// A point on the monotonic clock, which is the one that `Monitor` sleeps on.
@usableFromInline
package struct Instant: Comparable, Sendable {
    /// Since boot. A `Duration` would take twice the room, in every queued request.
    private let nanoseconds: Int

    package static var now: Instant {
        var time = Glibc.timespec()
        clock_gettime(CLOCK_MONOTONIC, &time)
        return Instant(nanoseconds: time.tv_sec * billion + time.tv_nsec)
    }

    var timespec: timespec { Glibc.timespec(tv_sec: nanoseconds / billion, tv_nsec: nanoseconds % billion) }

    @usableFromInline
    package static func < (left: Instant, right: Instant) -> Bool { left.nanoseconds < right.nanoseconds }

    package static func + (start: Instant, span: Duration) -> Instant {
        let (seconds, attoseconds) = span.components
        return Instant(nanoseconds: start.nanoseconds + Int(seconds) * billion + Int(attoseconds) / billion)
    }

    package static func - (end: Instant, start: Instant) -> Duration {
        .nanoseconds(end.nanoseconds - start.nanoseconds)
    }
}

/// The time since boot. Unlike an `Instant`, it goes on while the machine is suspended.
package func timeSinceBoot() -> Duration {
    var time = timespec()
    clock_gettime(CLOCK_BOOTTIME, &time)
    return .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
}

private let billion = 1_000_000_000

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
