import Bytes
import Posix
import SmartCard
import Store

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

    /// Connects to 127.0.0.1, and waits a little for a pcscd that is only just starting.
    package init(port: UInt16) throws(SystemError) {
        let deadline = Instant.now + .seconds(2)
        while true {
            do {
                socket = try .connect(toLoopbackPort: port)
                return
            } catch {
                guard error.isRefusedConnection, Instant.now < deadline else { throw error }
                sleep(for: .milliseconds(50))
            }
        }
    }

    /// Answers for `card` until vpcd hangs up.
    package func serve(_ card: VirtualCard) throws {
        defer { socket.close() }
        // vpcd does not tell where a transaction ends, so the card stays this process's.
        guard try card.claim() else { throw StoreError.inaccessible("Another process is using this virtual card.") }
        while let header = try receive(2), let message = try receive(Int(header[0]) << 8 | Int(header[1])) {
            guard message.count == 1 else {
                let answer = try card.answerDurably(message)
                // No hand can reach the card here.
                if card.isWaitingForTouch { sleep(for: SecurityKeyChip.touchTimeout) }
                try send(card.isWaitingForTouch ? card.endTouchWait(isTouched: false) : answer)
                continue
            }
            switch Control(rawValue: message[0]) {
            case .sendATR: try send(card.atr.bytes)
            // A USB key keeps its power whatever pcscd asks.
            case .powerOff, .powerOn, .reset: card.reset()
            case nil: break
            }
        }
    }

    /// Nil once vpcd has hung up.
    private func receive(_ count: Int) throws(SystemError) -> [UInt8]? {
        // vpcd writes length and body apart, so a delayed ACK would cost 44 ms a command.
        try socket.read(exactly: count, beforeEachRead: socket.acknowledgeAtOnce)
    }

    private func send(_ message: [UInt8]) throws(SystemError) {
        try socket.write(message.count.bigEndianBytes(2) + message)
    }
}
