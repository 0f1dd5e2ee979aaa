import Posix
import SmartCard

/// How much of a card the worker keeps between requests. An idle worker keeps none, unless a request asked for it.
struct Hold {
    typealias Level = ReaderPort.Level

    enum Change {
        /// Keep the transaction until the reader has been idle this long.
        case hold(idle: Duration)
        /// Keep the connection for this long; nil stops that.
        case power(Duration?)
    }

    /// How a hold ends unasked.
    enum End: String, CaseIterable {
        case idle, removed
    }

    private var holdIdleTime: Duration?
    private var heldUntil: Instant?
    private var poweredUntil: Instant?

    var level: Level {
        if heldUntil != nil { return .transaction }
        return poweredUntil != nil ? .connection : .none
    }

    /// When the hold or the power next runs out.
    var nextLapse: Instant? { earliest(heldUntil, poweredUntil) }

    /// Applies what a request asked for. Any request starts a hold's idle time again.
    mutating func apply(_ changes: [Change], at now: Instant) {
        for change in changes {
            switch change {
            case .hold(let idle): holdIdleTime = idle
            case .power(let duration): poweredUntil = duration.map { now + $0 }
            }
        }
        heldUntil = holdIdleTime.map { now + $0 }
    }

    mutating func lapse(at now: Instant) {
        if let heldUntil, heldUntil <= now {
            self.heldUntil = nil
            holdIdleTime = nil
        }
        if let poweredUntil, poweredUntil <= now { self.poweredUntil = nil }
    }
}
