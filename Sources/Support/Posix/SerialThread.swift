/// Runs blocking tasks in order on one thread, which starts with the first task and ends with this object.
package final class SerialThread: Sendable {
    private struct Mailbox {
        var tasks: [@Sendable () -> Void] = []
        var hasThread = false
        var isClosed = false
    }

    private let mailbox = Monitor(Mailbox())

    package init() {}

    deinit { mailbox.withLock { $0.isClosed = true } }

    package func run(_ task: @escaping @Sendable () -> Void) {
        let hadThread = mailbox.withLock { mailbox in
            defer { mailbox.hasThread = true }
            mailbox.tasks.append(task)
            return mailbox.hasThread
        }
        guard !hadThread else { return }
        spawnThread { [mailbox] in
            while true {
                mailbox.wait { !$0.tasks.isEmpty || $0.isClosed }
                var tasks: [@Sendable () -> Void] = mailbox.withLock { mailbox in
                    defer { mailbox.tasks = [] }
                    return mailbox.tasks.reversed()
                }
                if tasks.isEmpty { return }
                while let task = tasks.popLast() { task() }
            }
        }
    }
}
