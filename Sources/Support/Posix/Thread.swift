import Glibc

/// Runs `body` on a thread of its own. Card and pipe calls block, which Swift's cooperative pool cannot afford.
package func spawnThread(_ body: @escaping @Sendable () -> Void) {
    var attributes = pthread_attr_t()
    pthread_attr_init(&attributes)
    defer { pthread_attr_destroy(&attributes) }
    pthread_attr_setdetachstate(&attributes, Int32(PTHREAD_CREATE_DETACHED))
    // The default of 8 MiB counts against a host's data limit, and nothing here recurses deeply.
    pthread_attr_setstacksize(&attributes, 1 << 20)

    var thread = pthread_t()
    let status = pthread_create(
        &thread, &attributes,
        { context in
            if let context { Unmanaged<ThreadBody>.fromOpaque(context).takeRetainedValue().run() }
            return nil
        }, Unmanaged.passRetained(ThreadBody(body)).toOpaque())
    guard status == 0 else {
        Log.write("cannot start a thread: \(SystemError(code: status))")
        _exit(1)
    }
}

private final class ThreadBody {
    let run: @Sendable () -> Void

    init(_ run: @escaping @Sendable () -> Void) { self.run = run }
}
