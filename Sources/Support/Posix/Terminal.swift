import Glibc

/// The terminal that controls this process, whatever its standard streams are.
package enum Terminal {
    private static let path = "/dev/tty"

    /// Set while the echo is off.
    private static let hidden = Monitor<(terminal: Descriptor, settings: termios)?>(nil)

    private static let hasAsked = Monitor(false)

    package static var exists: Bool { (try? open().close()) != nil }

    /// The terminal that stderr goes to, by a name that holds in any session.
    static var deviceOfStandardError: Path? {
        var name = [CChar](repeating: 0, count: Int(PATH_MAX))
        return ttyname_r(STDERR_FILENO, &name, name.count) == 0 ? Path(cString: name) : nil
    }

    /// Asks for lines without showing them, until they are complete or one is empty. Nil if there is no terminal, its
    /// input ends, or it is not UTF-8.
    ///
    /// What was typed before the first question is dropped. Later lines of one paste answer later questions.
    package static func readSecret(prompt: String, isComplete: (String) -> Bool = { _ in true }) -> String? {
        guard let terminal = try? open() else { return nil }
        defer { terminal.close() }
        var settings = termios()
        guard tcgetattr(terminal.number, &settings) == 0 else { return nil }
        hidden.withLock { hidden in
            hidden = (terminal, settings)
            settings.c_lflag = settings.c_lflag & ~tcflag_t(ECHO) | tcflag_t(ECHONL)
            tcsetattr(terminal.number, hasAsked.read { $0 } ? TCSANOW : TCSAFLUSH, &settings)
        }
        hasAsked.withLock { $0 = true }
        defer { restore() }
        try? terminal.write(Array(prompt.utf8))
        var buffer = [UInt8](repeating: 0, count: 4096)
        var text = ""
        while let count = try? terminal.read(into: &buffer), count > 0,
            let line = String(validating: buffer[..<count].prefix { $0 != 0x0A }, as: UTF8.self)
        {
            text += line
            if line.isEmpty || isComplete(text) { return text }
        }
        return nil
    }

    /// Drops the rest of a paste, which a shell would run and keep in its history. It does nothing before a question.
    package static func dropUnreadSecrets() {
        guard hasAsked.read({ $0 }), let terminal = try? open() else { return }
        tcflush(terminal.number, TCIFLUSH)
        terminal.close()
    }

    /// Turns the echo back on.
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
