import CLinux
import Glibc

/// Moves a server out of its shell's way, and lets the shell go on only once the server is ready.
package struct Detachment: Sendable {
    private let readiness: Descriptor

    /// Runs `server` in a child with a session of its own. The parent waits: it exits with 0 at `finish`, or as the child does.
    ///
    /// Call it before any thread starts.
    package static func run(_ server: @escaping @Sendable (Detachment) -> Never) throws(SystemError) -> Never {
        let detachment = try Detachment()
        // Swift's runtime takes the forked thread for the parent's, whose id it has cached. If that thread initialised a
        // global while another waited for it, it could never unlock it. So it does no more work, and takes no signal.
        Process.blockTerminationSignals()
        spawnThread { server(detachment) }
        while true { pause() }
    }

    /// Returns only in the child.
    private init() throws(SystemError) {
        let pipe = try Descriptor.pipe()
        let child = try systemCall { fork_before_threads() }
        guard child == 0 else {
            pipe.write.close()
            if try pipe.read.read(exactly: 1) != nil { Process.exit(0) }
            var status: Int32 = 0
            try systemCall { waitpid(child, &status, 0) }
            Process.exit(max(1, status >> 8))
        }
        pipe.read.close()
        readiness = pipe.write
        setsid()
    }

    /// Prints the server's process id. It gives up stdout, for whose end `$(...)` would wait, and keeps stderr.
    package func finish(serverID: Int = Int(Process.id)) throws(SystemError) {
        try Descriptor.standardOutput.write(Array("\(serverID)\n".utf8))
        let nothing = Descriptor(try systemCall { open("/dev/null", O_RDWR | O_CLOEXEC) })
        for number in [STDIN_FILENO, STDOUT_FILENO] { dup2(nothing.number, number) }
        nothing.close()
        try readiness.write([1])
        readiness.close()
    }
}
