import Glibc

/// The terminal that controls this process, whatever its standard streams are.
package enum Terminal {
    package static let path = "/dev/tty"

    /// Set while the echo is off.
    private static let hidden = Monitor<(terminal: Descriptor, settings: termios)?>(nil)

    package static var exists: Bool { (try? open().close()) != nil }

    /// Asks for a line without showing it. Nil if there is no terminal, or its input ends.
    package static func readSecret(prompt: String) -> String? {
        guard let terminal = try? open() else { return nil }
        defer { terminal.close() }
        var settings = termios()
        guard tcgetattr(terminal.number, &settings) == 0 else { return nil }
        hidden.withLock { hidden in
            hidden = (terminal, settings)
            settings.c_lflag = settings.c_lflag & ~tcflag_t(ECHO) | tcflag_t(ECHONL)
            tcsetattr(terminal.number, TCSAFLUSH, &settings)
        }
        defer { restore() }
        try? terminal.write(Array(prompt.utf8))
        var line = [UInt8](repeating: 0, count: 4096)
        guard let count = try? terminal.read(into: &line), count > 0 else { return nil }
        return String(validating: line[..<count].prefix { $0 != 0x0A }, as: UTF8.self)
    }

    /// Turns the echo back on. Whoever ends the process on a signal calls it.
    package static func restore() {
        hidden.withLock { hidden in
            if var saved = hidden { tcsetattr(saved.terminal.number, TCSANOW, &saved.settings) }
            hidden = nil
        }
    }

    private static func open() throws(SystemError) -> Descriptor {
        Descriptor(try systemCall { Glibc.open(path, O_RDWR | O_CLOEXEC) })
    }
}
