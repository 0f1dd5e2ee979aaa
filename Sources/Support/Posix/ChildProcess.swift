import Glibc

/// A program that is talked to in lines over pipes. It is ended with this object, and no shell is involved.
package final class ChildProcess {
    private let id: pid_t
    private let input: Descriptor
    private let output: Descriptor
    private var unread: [UInt8] = []

    /// Looks the program up on the PATH.
    package init(_ path: Path, arguments words: [String] = []) throws(SystemError) {
        let program = path.cString
        let toChild = try Self.pipe()
        let fromChild = try Self.pipe()
        defer { for end in [toChild.read, fromChild.write] { end.close() } }
        var actions = posix_spawn_file_actions_t()
        var attributes = posix_spawnattr_t()
        posix_spawn_file_actions_init(&actions)
        posix_spawnattr_init(&attributes)
        let arguments = [strdup(program)] + words.map { strdup($0) } + [nil]
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for argument in arguments { free(argument) }
        }
        posix_spawn_file_actions_adddup2(&actions, toChild.read.number, STDIN_FILENO)
        posix_spawn_file_actions_adddup2(&actions, fromChild.write.number, STDOUT_FILENO)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0)
        // The worker blocks and ignores signals that the child must feel.
        var none = sigset_t()
        var all = sigset_t()
        sigemptyset(&none)
        sigfillset(&all)
        posix_spawnattr_setsigmask(&attributes, &none)
        posix_spawnattr_setsigdefault(&attributes, &all)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

        var id: pid_t = 0
        let status = posix_spawnp(&id, program, &actions, &attributes, arguments, environ)
        guard status == 0 else {
            for end in [toChild.write, fromChild.read] { end.close() }
            throw SystemError(code: status)
        }
        self.id = id
        input = toChild.write
        output = fromChild.read
    }

    /// Ends the child gently, so that it can restore its terminal: first by closing its input, then with SIGINT, and
    /// only then with SIGKILL.
    deinit {
        input.close()
        output.close()
        for signal in [SIGINT, SIGKILL] {
            for _ in 0..<20 {
                if waitpid(id, nil, WNOHANG) != 0 { return }
                sleep(for: .milliseconds(5))
            }
            kill(id, signal)
        }
        waitpid(id, nil, 0)
    }

    package func send(_ line: String) throws(SystemError) { try input.write(Array(line.utf8) + [0x0A]) }

    /// Nil at the end of its output. `whileWaiting` runs twenty times a second, and may throw to give up.
    package func readLine(whileWaiting: () throws -> Void) throws -> [UInt8]? {
        var buffer = [UInt8](repeating: 0, count: 4096)
        while !unread.contains(0x0A) {
            try whileWaiting()
            guard output.poll(for: POLLIN, milliseconds: 50) else { continue }
            let count = try output.read(into: &buffer)
            guard count > 0, unread.count < buffer.count else { return nil }
            unread += buffer[..<count]
        }
        let line = Array(unread.prefix { $0 != 0x0A })
        unread.removeFirst(line.count + 1)
        return line
    }

    private static func pipe() throws(SystemError) -> (read: Descriptor, write: Descriptor) {
        var ends: [Int32] = [0, 0]
        try systemCall { Glibc.pipe(&ends) }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        return (Descriptor(ends[0]), Descriptor(ends[1]))
    }
}
