import Glibc

/// Runs `body` on a thread of its own. Card and pipe calls block, which Swift's cooperative pool cannot afford.
///
/// The worker cannot do without its threads, so it exits if neither the system nor `SpareThreads` has one.
package func spawnThread(_ body: @escaping @Sendable () -> Void) {
    do { try spawnOptionalThread(body) } catch {
        guard !SpareThreads.run(body) else { return }
        Log.write("cannot start a thread: \(error)")
        _exit(1)
    }
}

/// For work that can be refused.
package func spawnOptionalThread(_ body: @escaping @Sendable () -> Void) throws(SystemError) {
    var attributes = pthread_attr_t()
    pthread_attr_init(&attributes)
    defer { pthread_attr_destroy(&attributes) }
    pthread_attr_setdetachstate(&attributes, Int32(PTHREAD_CREATE_DETACHED))
    // The default of 8 MiB counts against a host's data limit, and nothing here recurses deeply.
    pthread_attr_setstacksize(&attributes, 1 << 20)

    // `Process.onTermination` may come later. Until then these must go to the main thread, and after it to none.
    var terminationSignals = sigset_t([SIGTERM, SIGHUP, SIGINT])
    var callersMask = sigset_t()
    pthread_sigmask(SIG_BLOCK, &terminationSignals, &callersMask)
    defer { pthread_sigmask(SIG_SETMASK, &callersMask, nil) }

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

extension sigset_t {
    init(_ signals: [Int32]) {
        self.init()
        sigemptyset(&self)
        for number in signals { sigaddset(&self, number) }
    }
}
