/// Lines for people, on stderr.
package enum Log {
    private static let stream = Monitor(Descriptor.standardError)

    /// Drops the line when the pipe is full: a host that never reads stderr must not stall a card.
    package static func write(_ text: String) {
        let line = Array("cardpipe: \(text.printable)".utf8.prefix(Descriptor.atomicWriteSize - 1)) + [0x0A]
        stream.withLock { stream in
            if stream.isWritable { try? stream.write(line) }
        }
    }
}
