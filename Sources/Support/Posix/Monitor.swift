import Glibc

/// State behind a lock, with a way to sleep until another thread has changed it. Not reentrant.
///
/// This is the one type that the compiler must take on trust. Only `Sendable` values are let out of the lock.
/// Every message takes several, so the two common calls can be specialised in other targets.
@usableFromInline
package final class Monitor<State>: @unchecked Sendable {
    @usableFromInline let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
    /// Made for the first sleeper. Most monitors, such as a request's, never have one.
    @usableFromInline var changed: UnsafeMutablePointer<pthread_cond_t>?
    @usableFromInline var state: State
    @usableFromInline var sleepers = 0

    package init(_ state: State) {
        self.state = state
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        if let changed { pthread_cond_destroy(changed) }
        pthread_mutex_destroy(mutex)
        changed?.deallocate()
        mutex.deallocate()
    }

    @inlinable
    package func read<Value: Sendable>(_ body: (State) -> Value) -> Value {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return body(state)
    }

    /// Changes the state and wakes whoever waits on it.
    @inlinable
    package func withLock<Value: Sendable, Failure>(
        _ body: (inout State) throws(Failure) -> Value
    ) throws(Failure) -> Value {
        pthread_mutex_lock(mutex)
        defer {
            if sleepers > 0, let changed { pthread_cond_broadcast(changed) }
            pthread_mutex_unlock(mutex)
        }
        return try body(&state)
    }

    /// Sleeps until `isReady` holds. Returns false if the deadline comes first.
    @discardableResult @usableFromInline
    package func wait(until deadline: Instant? = nil, for isReady: (State) -> Bool) -> Bool {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        while !isReady(state) {
            let changed = changed ?? Self.makeCondition()
            self.changed = changed
            sleepers += 1
            defer { sleepers -= 1 }
            if var end = deadline?.timespec {
                if pthread_cond_timedwait(changed, mutex, &end) == ETIMEDOUT { return isReady(state) }
            } else {
                pthread_cond_wait(changed, mutex)
            }
        }
        return true
    }

    private static func makeCondition() -> UnsafeMutablePointer<pthread_cond_t> {
        let condition = UnsafeMutablePointer<pthread_cond_t>.allocate(capacity: 1)
        var attributes = pthread_condattr_t()
        pthread_condattr_init(&attributes)
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC)
        pthread_cond_init(condition, &attributes)
        pthread_condattr_destroy(&attributes)
        return condition
    }
}
