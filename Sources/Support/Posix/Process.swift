import CLinux
import Glibc

/// The running program.
package enum Process {
    package static var id: Int32 { getpid() }

    /// The last part of the name that it was started by.
    package static var name: String { String(CommandLine.arguments.first?.split(separator: "/").last ?? "") }

    /// An environment variable; an empty one counts as unset.
    package static func environment(_ name: String) -> String? { path(in: name)?.description }

    /// As `environment`, for a variable that names a file.
    package static func path(in name: String) -> Path? {
        getenv(name).flatMap { $0.pointee == 0 ? nil : Path(cString: $0) }
    }

    /// Keeps PINs and keys out of core dumps. The limit alone does not stop a dump that is piped to a program.
    package static func forbidCoreDumps() {
        var limit = rlimit(rlim_cur: 0, rlim_max: 0)
        setrlimit(__rlimit_resource_t(RLIMIT_CORE.rawValue), &limit)
        _ = set_undumpable()
    }

    /// Turns a closed pipe or a file size limit into a failed write, where either would end the process.
    package static func surviveFailedWrites() {
        signal(SIGPIPE, SIG_IGN)
        signal(SIGXFSZ, SIG_IGN)
    }

    /// Keeps a closed stdin, stdout or stderr from lending its number to a key file or to pcscd's socket.
    package static func reserveStandardDescriptors() {
        for number in STDIN_FILENO...STDERR_FILENO where fcntl(number, F_GETFD) < 0 {
            _ = open("/dev/null", O_RDWR)
        }
    }

    /// Calls `handler` on SIGTERM, SIGINT or SIGHUP, or when nobody is left to read `output`.
    ///
    /// Call it before any thread starts, but for `spawnEarlyThread`'s, so that all of them inherit the signal mask.
    package static func onTermination(
        orHangUpOf output: Descriptor?, ignoresSIGINT: Bool = false, _ handler: @escaping @Sendable () -> Void
    ) throws(SystemError) {
        var signals = terminationSignals
        if ignoresSIGINT { sigdelset(&signals, SIGINT) }
        let signalSource = try systemCall { signalfd(-1, &signals, Int32(SFD_CLOEXEC)) }
        blockTerminationSignals()
        spawnThread {
            // Errors and hang-ups are reported even when no event is asked for.
            var entries = [
                pollfd(fd: signalSource, events: Int16(POLLIN), revents: 0),
                pollfd(fd: output?.number ?? -1, events: 0, revents: 0),
            ]
            while poll(&entries, 2, -1) <= 0 {}
            handler()
        }
    }

    /// For the calling thread, and those that it starts.
    static func blockTerminationSignals() {
        var signals = terminationSignals
        pthread_sigmask(SIG_BLOCK, &signals, nil)
    }

    private static var terminationSignals: sigset_t {
        var signals = sigset_t()
        sigemptyset(&signals)
        for number in [SIGTERM, SIGHUP, SIGINT] { sigaddset(&signals, number) }
        return signals
    }

    /// As bytes. `CommandLine` would mend what is not UTF-8, and so make different passwords or paths one.
    package static var arguments: [[UInt8]] {
        (1..<max(1, Int(CommandLine.argc))).compactMap { CommandLine.unsafeArgv[$0].map { Path(cString: $0).bytes } }
    }

    /// Blanks these arguments where other users can read them, in `ps` and `/proc`. They have been there for a moment.
    package static func hideArguments(_ words: [[UInt8]]) {
        let hidden = Set(words)
        for index in 1..<max(1, Int(CommandLine.argc)) {
            guard let word = CommandLine.unsafeArgv[index], hidden.contains(Path(cString: word).bytes) else { continue }
            memset(word, Int32(UInt8(ascii: "*")), strlen(word))
        }
    }

    /// Throws if a limit would keep this process from taking so much more memory.
    package static func checkRoom(forBytes count: Int) throws(SystemError) {
        let block = mmap(nil, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        guard block != MAP_FAILED else { throw SystemError() }
        munmap(block, count)
    }

    package static func hasLocale(_ name: String) -> Bool {
        newlocale(1 << LC_CTYPE, name, nil).map(freelocale) != nil
    }

    /// Ends the process without running exit handlers, which could free what a stuck card thread still uses.
    package static func exit(_ status: Int32) -> Never {
        // Any thread may end the process while another asks for a secret.
        Terminal.restore()
        _exit(status)
    }
}

/// Overwrites a block of the heap with zeros, in a way that no compiler may leave out.
package func wipe(block: UnsafeMutableRawPointer) { explicit_bzero(block, malloc_usable_size(block)) }
