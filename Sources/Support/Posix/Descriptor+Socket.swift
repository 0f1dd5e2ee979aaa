import Glibc

extension Descriptor {
    static func streamSocket(family: Int32) throws(SystemError) -> Descriptor {
        Descriptor(try systemCall { socket(family, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0) })
    }

    /// A TCP connection to this machine, and to no other.
    package static func connect(toLoopbackPort port: UInt16) throws(SystemError) -> Descriptor {
        let socket = try streamSocket(family: AF_INET)
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = port.bigEndian
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        let status = withUnsafeBytes(of: &address) {
            Glibc.connect(socket.number, $0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count))
        }
        guard status == 0 else {
            let error = SystemError()
            socket.close()
            throw error
        }
        return socket
    }

    /// Has TCP acknowledge what comes next without delay. This wears off, so it must precede each read.
    package func acknowledgeAtOnce() {
        var enabled: Int32 = 1
        setsockopt(number, Int32(IPPROTO_TCP), TCP_QUICKACK, &enabled, socklen_t(MemoryLayout<Int32>.size))
    }
}
