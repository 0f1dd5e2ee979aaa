import CLinux
import Glibc

/// A Unix socket that only this process's user can connect to.
package struct PrivateSocket: Sendable {
    private let listener: Descriptor
    private let path: Path

    /// It takes the place of a socket that nobody listens on, and of nothing else.
    package init(listeningAt path: Path) throws(SystemError) {
        self.path = path
        listener = try .streamSocket(family: AF_UNIX)
        // The file takes this mode as it is made, so that there is no moment in which others can connect.
        try systemCall { [listener] in fchmod(listener.number, 0o600) }
        if try Self.isAbandoned(path) { unlink(path.cString) }
        try Self.call(bind, listener, path)
        try systemCall { [listener] in listen(listener.number, SOMAXCONN) }
    }

    /// Waits for the next connection from this user, or from root.
    package func accept() throws(SystemError) -> (connection: Descriptor, processID: Int32) {
        while true {
            let peer = Descriptor(try systemCall { accept4(listener.number, nil, nil, Int32(SOCK_CLOEXEC.rawValue)) })
            // `struct ucred`: the process, the user and the group.
            var credentials: [UInt32] = [0, .max, 0]
            var size = socklen_t(12)
            getsockopt(peer.number, SOL_SOCKET, SO_PEERCRED, &credentials, &size)
            if [geteuid(), 0].contains(credentials[1]) { return (peer, Int32(bitPattern: credentials[0])) }
            peer.close()
        }
    }

    package func remove() { unlink(path.cString) }

    private static func isAbandoned(_ path: Path) throws(SystemError) -> Bool {
        var status = stat()
        guard lstat(path.cString, &status) == 0, status.st_mode & S_IFMT == S_IFSOCK else { return false }
        let probe = try Descriptor.streamSocket(family: AF_UNIX)
        defer { probe.close() }
        do { try call(connect, probe, path) } catch { return error.isRefusedConnection }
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
