/// Wakes its owner at a deadline, on a thread that starts with the first one.
///
/// It only ever moves earlier, so the owner must expect to be woken with nothing due, and then set it again.
package final class Alarm: Sendable {
    private struct Setting {
        var deadline: Instant?
        var ring: (@Sendable () -> Void)?
    }

    private let setting = Monitor(Setting())
    private let thread = SerialThread()

    package init() {}

    package func ring(noLaterThan deadline: Instant, _ ring: @escaping @Sendable () -> Void) {
        // Most calls find an earlier deadline already set. Reading, unlike writing, does not wake the thread.
        if setting.read({ $0.deadline.map { $0 <= deadline } ?? false }) { return }
        let wasSet = setting.withLock { setting in
            defer { setting = Setting(deadline: min(deadline, setting.deadline ?? deadline), ring: ring) }
            return setting.deadline != nil
        }
        if !wasSet { thread.run { self.sleepAndRing() } }
    }

    private func sleepAndRing() {
        while let deadline = setting.read(\.deadline), deadline > .now {
            setting.wait(until: deadline) { $0.deadline != deadline }
        }
        let ring = setting.withLock { setting in
            defer { setting = Setting() }
            return setting.ring
        }
        ring?()
    }
}
