import Posix

/// Writes to stdout. A reader that has gone away, as `head` does, is no error.
func writeLine(_ text: String) throws {
    do {
        try Descriptor.standardOutput.write(Array((text + "\n").utf8))
    } catch {
        guard error.isClosedPipe else { throw CommandError(description: "cannot write to stdout: \(error)") }
    }
}
