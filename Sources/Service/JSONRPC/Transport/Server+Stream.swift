import Posix

extension Server {
    /// Serves the messages of `input` until it ends. `outbox` must be the sink that the server was made with.
    package func serve(_ input: Descriptor, answeringIn outbox: Outbox) throws(SystemError) {
        var decoder = FrameDecoder(sizeLimit: Limits.messageBytes)
        var framing: Framing?
        func receive(_ frame: FrameDecoder.Frame) {
            if framing == nil, let chosen = decoder.framing {
                framing = chosen
                outbox.use(chosen)
            }
            switch frame {
            case .message(let bytes): self.receive(bytes)
            case .tooLarge: refuse(.tooLarge)
            case .badHeader: refuse(.badHeader)
            case .truncated: refuse(.truncatedFrame)
            }
        }

        defer { outbox.flush() }
        var buffer = [UInt8](repeating: 0, count: 1 << 16)
        while case let count = try input.read(into: &buffer), count > 0 {
            var unread = buffer[..<count]
            while let frame = decoder.next(from: &unread) {
                outbox.waitForRoom()
                receive(frame)
            }
            outbox.flush()
            // Memory is wiped when it is freed. This buffer never is, and may hold a PIN.
            buffer.replaceSubrange(..<count, with: repeatElement(0, count: count))
        }
        if let frame = decoder.finish() { receive(frame) }
    }
}
