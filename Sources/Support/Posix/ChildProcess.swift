import CLinux
import Glibc

/// A program that is talked to in lines over pipes. It ends with this object, or with the thread that made it.
/// No shell is involved.
package final class ChildProcess {
    private let id: pid_t
    private let input: Descriptor
    private let output: Descriptor
    private var unread: [UInt8] = []

    /// Looks the program up on the PATH. In a session of its own, no shell's job control stops it from using a terminal.
    package init(_ path: Path, arguments words: [String] = [], hasOwnSession: Bool = false) throws(SystemError) {
        let toChild = try Descriptor.pipe()
        defer { toChild.read.close() }
        let arguments = [strdup(path.cString)] + words.map { strdup($0) } + [nil]
        defer { for argument in arguments { free(argument) } }
        var opened = [toChild.write]
        do {
            let fromChild = try Descriptor.pipe()
            defer { fromChild.write.close() }
            opened.append(fromChild.read)
            id = try systemCall {
                spawn_dependent(arguments, toChild.read.number, fromChild.write.number, hasOwnSession)
            }
            output = fromChild.read
        } catch {
            for end in opened { end.close() }
            throw error
        }
        input = toChild.write
    }

    /// Ends the child gently, so that it can restore its terminal: first by closing its input, then with SIGINT, and
    /// only then with SIGKILL.
    deinit {
        input.close()
        output.close()
        for signal in [SIGINT, SIGKILL] {
            for _ in 0..<20 {
                if waitpid(id, nil, WNOHANG) != 0 { return }
                sleep(for: .milliseconds(5))
            }
            kill(id, signal)
        }
        waitpid(id, nil, 0)
    }

    package func send(_ line: String) throws(SystemError) { try input.write(Array(line.utf8) + [0x0A]) }

    /// Nil at the end of its output. `whileWaiting` runs twenty times a second, and may throw to give up.
    package func readLine(whileWaiting: () throws -> Void) throws -> [UInt8]? {
        var buffer = [UInt8](repeating: 0, count: 4096)
        while !unread.contains(0x0A) {
            try whileWaiting()
            guard output.poll(for: POLLIN, milliseconds: 50) else { continue }
            let count = try output.read(into: &buffer)
            guard count > 0, unread.count < buffer.count else { return nil }
            unread += buffer[..<count]
        }
        let line = Array(unread.prefix { $0 != 0x0A })
        unread.removeFirst(line.count + 1)
        return line
    }
}
