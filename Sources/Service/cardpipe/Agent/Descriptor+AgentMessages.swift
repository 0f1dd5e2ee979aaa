import Bytes
import OpenSSH
import Posix

/// The agent protocol's framing: a length, and a message.
extension Descriptor {
    /// Nil if the other side has hung up between two messages. Throws once `isWanted` is false.
    func readAgentMessage(while isWanted: (() -> Bool)? = nil) throws -> [UInt8]? {
        func awaitBytes() throws(SystemError) {
            while let isWanted, !becomesReadable(withinMilliseconds: 50) {
                guard isWanted() else { throw .timedOut }
            }
        }
        guard let header = try read(exactly: 4, beforeEachRead: awaitBytes) else { return nil }
        let size = header.reduce(0) { $0 << 8 | Int($1) }
        guard size <= AgentRequest.sizeLimit else {
            throw CommandError(description: "its message is over \(AgentRequest.sizeLimit >> 10) KiB")
        }
        guard let message = try read(exactly: size, beforeEachRead: awaitBytes) else { throw MalformedBytes() }
        return message
    }

    func writeAgentMessage(_ message: [UInt8]) throws(SystemError) {
        try write(message.count.bigEndianBytes(4) + message)
    }
}
