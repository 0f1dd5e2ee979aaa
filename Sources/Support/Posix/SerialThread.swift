/// Runs blocking tasks in order on one thread, which starts with the first task and ends with this object.
///
/// `State` is made on that thread and handed to each task, so it needs no lock. Every request for a card passes
/// through `run` twice, so that can be specialised in other targets.
@usableFromInline
package final class SerialThread<State>: Sendable {
    @usableFromInline package typealias Task = @Sendable (State) -> Void

    @usableFromInline struct Mailbox {
        @usableFromInline var tasks: [Task] = []
        @usableFromInline var hasThread = false
        @usableFromInline var isClosed = false
    }

    @usableFromInline let mailbox = Monitor(Mailbox())
    @usableFromInline let makeState: @Sendable () -> State

    package init(owning makeState: @escaping @Sendable () -> State) { self.makeState = makeState }

    package convenience init() where State == Void { self.init {} }

    deinit { mailbox.withLock { $0.isClosed = true } }

    @inlinable
    package func run(_ task: @escaping Task) {
        let hadThread = mailbox.withLock { mailbox in
            defer { mailbox.hasThread = true }
            mailbox.tasks.append(task)
            return mailbox.hasThread
        }
        guard !hadThread else { return }
        spawnThread { [mailbox, makeState] in
            let state = makeState()
            while true {
                mailbox.wait { !$0.tasks.isEmpty || $0.isClosed }
                var tasks: [Task] = mailbox.withLock { mailbox in
                    defer { mailbox.tasks = [] }
                    return mailbox.tasks.reversed()
                }
                if tasks.isEmpty { return }
                while let task = tasks.popLast() { task(state) }
            }
        }
    }
}
