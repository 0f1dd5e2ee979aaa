import Bytes
import Glibc
import Posix
import SmartCard

/// Presents a virtual card to pcscd through vsmartcard's vpcd driver. Connecting inserts it; closing removes it.
package struct VPCDLink {
    package static let defaultPort: UInt16 = 35963

    private enum Control: UInt8 {
        case powerOff = 0
        case powerOn = 1
        case reset = 2
        case sendATR = 4
    }

    private let socket: Descriptor

    /// Connects to 127.0.0.1, with a little patience for a pcscd that is only just starting.
    package init(port: UInt16) throws(SystemError) {
        let deadline = Instant.now + .seconds(2)
        while true {
            do {
                socket = try Self.connect(port: port)
                return
            } catch {
                guard error.code == ECONNREFUSED, Instant.now < deadline else { throw error }
                sleep(for: .milliseconds(50))
            }
        }
    }

    /// Answers for `card` until vpcd hangs up.
    package func serve(_ card: VirtualCard) throws(SystemError) {
        defer { socket.close() }
        while let header = try receive(2), let message = try receive(Int(header[0]) << 8 | Int(header[1])) {
            guard message.count == 1 else {
                try send(card.answer(message))
                continue
            }
            switch Control(rawValue: message[0]) {
            case .sendATR: try send(ATR.simulated.bytes)
            case .powerOff, .powerOn, .reset: card.losePower()
            case nil: break
            }
        }
    }

    private static func connect(port: UInt16) throws(SystemError) -> Descriptor {
        let socket = Descriptor(try systemCall { Glibc.socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0) })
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

    /// Nil once vpcd has hung up.
    private func receive(_ count: Int) throws(SystemError) -> [UInt8]? {
        var message: [UInt8] = []
        while message.count < count {
            // vpcd writes length and body apart, so a delayed ACK would cost 44 ms a command. The option wears off.
            var enabled: Int32 = 1
            setsockopt(socket.number, Int32(IPPROTO_TCP), TCP_QUICKACK, &enabled, socklen_t(MemoryLayout<Int32>.size))
            var piece = [UInt8](repeating: 0, count: count - message.count)
            let received = try socket.read(into: &piece)
            guard received > 0 else { return nil }
            message += piece[..<received]
        }
        return message
    }

    private func send(_ message: [UInt8]) throws(SystemError) {
        try socket.write(message.count.bigEndianBytes(2) + message)
    }
}
