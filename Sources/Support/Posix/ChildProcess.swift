import CLinux
import Glibc

/// A program that is talked to in lines over pipes. It is ended with this object, and no shell is involved.
package final class ChildProcess {
    /// `POSIX_SPAWN_SETSID`, which Swift's Glibc module leaves out.
    private static let spawnSetSID: Int32 = 0x80

    private let id: pid_t
    private let input: Descriptor
    private let output: Descriptor
    private var unread: [UInt8] = []

    /// Looks the program up on the PATH. In a session of its own, no shell's job control stops it from using a terminal.
    package init(_ path: Path, arguments words: [String] = [], hasOwnSession: Bool = false) throws(SystemError) {
        let program = path.cString
        let toChild = try Descriptor.pipe()
        let fromChild = try Descriptor.pipe()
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
        // Libraries, such as the TPM's, and whoever started this process leave descriptors without close-on-exec.
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)
        // The worker blocks and ignores signals that the child must feel.
        var none = sigset_t()
        var all = sigset_t()
        sigemptyset(&none)
        sigfillset(&all)
        posix_spawnattr_setsigmask(&attributes, &none)
        posix_spawnattr_setsigdefault(&attributes, &all)
        let flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (hasOwnSession ? Self.spawnSetSID : 0)
        posix_spawnattr_setflags(&attributes, Int16(flags))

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
}
