import CLinux
import Glibc

/// A Unix socket that only this process's user can connect to.
package struct PrivateSocket: Sendable {
    private let listener: Descriptor
    /// Nil for one that another process has made, and will remove.
    private let path: Path?

    /// It takes the place of a socket that nobody listens on, and of nothing else.
    package init(listeningAt path: Path) throws(SystemError) {
        self.path = path
        listener = try .streamSocket(family: AF_UNIX)
        // The file takes this mode as it is made, so that there is no moment in which others can connect.
        try systemCall { [listener] in fchmod(listener.number, 0o600) }
        // Of two that start at once, the second must not take the first for abandoned before that listens.
        let folder = try? Descriptor(systemCall { open((path.parent ?? path).cString, O_RDONLY | O_CLOEXEC) })
        defer { folder?.close() }
        for _ in 0..<100 where (try? folder?.tryToLock()) == false { sleep(for: .milliseconds(10)) }
        if Self.isAbandoned(path) { unlink(path.cString) }
        try Self.call(bind, listener, path)
        try systemCall { [listener] in listen(listener.number, SOMAXCONN) }
    }

    /// The one that systemd has handed this process, if any (sd_listen_fds(3)).
    package static func inherited() throws(SystemError) -> PrivateSocket? {
        guard Process.environment("LISTEN_PID") == String(getpid()), let count = Process.environment("LISTEN_FDS")
        else {
            return nil
        }
        let listener = Descriptor(3)
        var family: Int32 = 0
        var isListening: Int32 = 0
        var size = socklen_t(MemoryLayout<Int32>.size)
        try systemCall { getsockopt(listener.number, SOL_SOCKET, SO_DOMAIN, &family, &size) }
        try systemCall { getsockopt(listener.number, SOL_SOCKET, SO_ACCEPTCONN, &isListening, &size) }
        guard count == "1", family == AF_UNIX, isListening == 1 else { throw SystemError(code: EINVAL) }
        return PrivateSocket(inheriting: listener)
    }

    private init(inheriting listener: Descriptor) {
        self.listener = listener
        path = nil
    }

    /// Connects to such a socket. It does not wait for room in a full backlog.
    package static func connect(to path: Path) throws(SystemError) -> Descriptor {
        let socket = try Descriptor.streamSocket(family: AF_UNIX)
        do {
            try systemCall { fcntl(socket.number, F_SETFL, O_NONBLOCK) }
            try call(Glibc.connect, socket, path)
        } catch {
            socket.close()
            throw error
        }
        return socket
    }

    /// Whether a process has a stream socket there. That process notices nothing, as the probe is of the wrong type.
    package static func isBound(at path: Path) -> Bool {
        let probe = Descriptor(socket(AF_UNIX, Int32(SOCK_DGRAM.rawValue | SOCK_CLOEXEC.rawValue), 0))
        defer { probe.close() }
        do { try call(Glibc.connect, probe, path) } catch { return !error.isRefusedConnection && !error.isMissingFile }
        return true
    }

    /// Waits for the next connection from this user, or from root.
    package func accept() throws(SystemError) -> (connection: Descriptor, processID: Int32) {
        while true {
            _ = listener.poll(for: POLLIN, milliseconds: -1)
            let peer = Descriptor(try systemCall { accept4(listener.number, nil, nil, Int32(SOCK_CLOEXEC.rawValue)) })
            // `struct ucred`: the process, the user and the group.
            var credentials: [UInt32] = [0, .max, 0]
            var size = socklen_t(12)
            getsockopt(peer.number, SOL_SOCKET, SO_PEERCRED, &credentials, &size)
            if [geteuid(), 0].contains(credentials[1]) { return (peer, Int32(bitPattern: credentials[0])) }
            peer.close()
        }
    }

    package func remove() { if let path { unlink(path.cString) } }

    private static func isAbandoned(_ path: Path) -> Bool {
        var status = stat()
        guard lstat(path.cString, &status) == 0, status.st_mode & S_IFMT == S_IFSOCK else { return false }
        do { try connect(to: path).close() } catch { return error.isRefusedConnection }
        return false
    }

    private static func call(
        _ function: (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32, _ socket: Descriptor, _ path: Path
    ) throws(SystemError) {
        var address = sockaddr_un()
        address.sun_family = sa_family_t(AF_UNIX)
        guard path.bytes.count < MemoryLayout.size(ofValue: address.sun_path) else {
            throw SystemError(code: ENAMETOOLONG)
        }
        withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.bytes) }
        try systemCall {
            withUnsafeBytes(of: &address) {
                function(socket.number, $0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count))
            }
        }
    }
}
