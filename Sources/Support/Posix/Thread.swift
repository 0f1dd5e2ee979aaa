import CLinux
import Glibc

/// Runs `body` on a thread of its own. Card and pipe calls block, which Swift's cooperative pool cannot afford.
///
/// The worker cannot do without its threads, so it exits if neither the system nor `SpareThreads` has one.
@usableFromInline
package func spawnThread(_ body: @escaping @Sendable () -> Void) {
    do { try spawnOptionalThread(body) } catch {
        guard !SpareThreads.run(body) else { return }
        Log.write("cannot start a thread: \(error)")
        Process.exit(1)
    }
}

/// For work that can be refused.
package func spawnOptionalThread(_ body: @escaping @Sendable () -> Void) throws(SystemError) {
    try spawn(body) { _ in }
}

/// As `spawnOptionalThread`, for work that is to overlap the start-up.
///
/// It runs on another CPU: Linux would often queue it behind a caller that is too young to look busy. It takes no signal,
/// since `Process.onTermination` may come later, and one that it took would end the process without that handler.
package func spawnEarlyThread(_ body: @escaping @Sendable () -> Void) throws(SystemError) {
    var all = sigset_t()
    var callersMask = sigset_t()
    sigfillset(&all)
    pthread_sigmask(SIG_SETMASK, &all, &callersMask)
    defer { pthread_sigmask(SIG_SETMASK, &callersMask, nil) }
    try spawn(body) { avoid_this_cpu(&$0) }
}

private func spawn(_ body: @escaping @Sendable () -> Void, configure: (inout pthread_attr_t) -> Void)
    throws(SystemError)
{
    var attributes = pthread_attr_t()
    pthread_attr_init(&attributes)
    defer { pthread_attr_destroy(&attributes) }
    pthread_attr_setdetachstate(&attributes, Int32(PTHREAD_CREATE_DETACHED))
    // The default of 8 MiB counts against a host's data limit, and nothing here recurses deeply.
    pthread_attr_setstacksize(&attributes, 1 << 20)
    configure(&attributes)

    var thread = pthread_t()
    let context = Unmanaged.passRetained(ThreadBody(body))
    let status = pthread_create(
        &thread, &attributes,
        { context in
            if let context { Unmanaged<ThreadBody>.fromOpaque(context).takeRetainedValue().run() }
            return nil
        }, context.toOpaque())
    guard status == 0 else {
        context.release()
        throw SystemError(code: status)
    }
}

private final class ThreadBody {
    let run: @Sendable () -> Void

    init(_ run: @escaping @Sendable () -> Void) { self.run = run }
}
