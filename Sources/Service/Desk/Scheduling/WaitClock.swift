import Posix

/// Counts a job's timeout down. It runs only while the job has no card to look forward to.
struct WaitClock {
    /// Nil while it is stopped.
    private(set) var deadline: Instant?

    let timeout: Duration
    private var timeLeft: Duration
    private var stoppedAt: Instant

    init(timeout: Duration, now: Instant) {
        self.timeout = timeout
        timeLeft = timeout
        stoppedAt = now
    }

    mutating func run(since start: Instant) { deadline = deadline ?? max(start, stoppedAt) + timeLeft }

    mutating func stop(at now: Instant) {
        if let deadline { timeLeft = max(.zero, deadline - now) }
        deadline = nil
        stoppedAt = now
    }

    /// For a stopped clock.
    mutating func rewind() { timeLeft = timeout }
}
