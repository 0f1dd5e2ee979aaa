/// Idle threads, kept by a server whose clients could take all that the system allows.
package enum SpareThreads {
    private struct State {
        var idle = 0
        var bodies: [@Sendable () -> Void] = []
    }

    private static let state = Monitor(State())

    /// Starts as many as are missing, as far as that can be done.
    package static func keep(_ count: Int) {
        while state.read(\.idle) < count, (try? spawnOptionalThread(serve)) != nil { state.withLock { $0.idle += 1 } }
    }

    /// Returns false if none is left.
    static func run(_ body: @escaping @Sendable () -> Void) -> Bool {
        state.withLock { state in
            guard state.idle > 0 else { return false }
            state.idle -= 1
            state.bodies.append(body)
            return true
        }
    }

    @Sendable private static func serve() {
        while true {
            state.wait { !$0.bodies.isEmpty }
            if let body = state.withLock({ $0.bodies.popLast() }) { return body() }
        }
    }
}
