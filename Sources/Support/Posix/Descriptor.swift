import CLinux
import Glibc

/// A file, pipe or socket. Reads and writes block, even if whoever opened it asked for `O_NONBLOCK`.
package struct Descriptor: Sendable {
    package static let standardInput = Descriptor(STDIN_FILENO)
    package static let standardOutput = Descriptor(STDOUT_FILENO)
    package static let standardError = Descriptor(STDERR_FILENO)

    /// A pipe that polls as writable takes this much whole, without blocking.
    package static let atomicWriteSize = 4096

    package let number: Int32

    package init(_ number: Int32) { self.number = number }

    /// No program that is started inherits its ends.
    static func pipe() throws(SystemError) -> (read: Descriptor, write: Descriptor) {
        var ends: [Int32] = [0, 0]
        try systemCall { pipe2(&ends, O_CLOEXEC) }
        return (Descriptor(ends[0]), Descriptor(ends[1]))
    }

    package var isTerminal: Bool { isatty(number) == 1 }

    /// Whether a small write would return at once, be it with an error.
    package var isWritable: Bool { poll(for: POLLOUT, milliseconds: 0) }

    /// Whether the other end of a socket has been closed.
    package var hasHungUp: Bool { poll(for: 0, milliseconds: 0) }

    /// Whether so few are left that opening a file could soon fail. The system hands out the lowest free number.
    package var isAmongTheLast: Bool {
        let limit = Int32(clamping: sysconf(Int32(_SC_OPEN_MAX)))
        return number >= limit - min(16, limit / 4)
    }

    /// Whether a read would return, now or within this time.
    package func becomesReadable(withinMilliseconds time: Int32) -> Bool { poll(for: POLLIN, milliseconds: time) }

    /// Nil if the input ends first. `beforeEachRead` may set a socket option, or give up.
    package func read(exactly count: Int, beforeEachRead: () throws(SystemError) -> Void = {}) throws(SystemError)
        -> [UInt8]?
    {
        var bytes: [UInt8] = []
        while bytes.count < count {
            try beforeEachRead()
            var piece = [UInt8](repeating: 0, count: min(count - bytes.count, 4096))
            let received = try read(into: &piece)
            guard received > 0 else { return nil }
            bytes += piece[..<received]
        }
        return bytes
    }

    /// Returns how many bytes arrived: zero at the end of input.
    package func read(into buffer: inout [UInt8]) throws(SystemError) -> Int {
        try whenReady(POLLIN) { buffer.withUnsafeMutableBytes { Glibc.read(number, $0.baseAddress, $0.count) } }
    }

    package func readToEnd(limit: Int) throws(SystemError) -> [UInt8] {
        var bytes: [UInt8] = []
        var buffer = [UInt8](repeating: 0, count: min(limit + 1, 1 << 16))
        while case let count = try read(into: &buffer), count > 0 {
            bytes += buffer[..<count]
            guard bytes.count <= limit else { throw SystemError(code: EFBIG) }
        }
        return bytes
    }

    package func write(_ bytes: [UInt8]) throws(SystemError) {
        var rest = bytes[...]
        while !rest.isEmpty {
            let count = try whenReady(POLLOUT) {
                rest.withUnsafeBytes { Glibc.write(number, $0.baseAddress, $0.count) }
            }
            rest = rest.dropFirst(count)
        }
    }

    package func close() { Glibc.close(number) }

    private func whenReady(_ event: Int32, _ call: () -> Int) throws(SystemError) -> Int {
        while true {
            do {
                return try systemCall(call)
            } catch {
                guard error.code == EAGAIN else { throw error }
                _ = poll(for: event, milliseconds: -1)
            }
        }
    }

    func poll(for event: Int32, milliseconds: Int32) -> Bool {
        var entry = pollfd(fd: number, events: Int16(event), revents: 0)
        return Glibc.poll(&entry, 1, milliseconds) > 0
    }
}
