import Glibc

/// The terminal that controls some process, as Linux's `/proc` tells it.
package struct ProcessTerminal: Sendable {
    /// Why a PIN that is typed on a terminal could reach another program.
    package enum Objection: Error, Sendable {
        case noTerminal
        /// The shell has the keyboard.
        case inBackground
        /// A program that takes single keys, such as an editor or a shell at its prompt, has the keyboard.
        case notInLineMode
    }

    /// A name for it that holds in any session.
    package let device: Path
    /// Nil for a terminal that is known only by its name.
    private let processID: Int32?

    /// Nil if the process has no terminal, or is gone.
    package init?(ofProcess processID: Int32) {
        guard let number = ProcessStatus(of: processID)?.terminalNumber, let device = Self.device(numbered: number)
        else { return nil }
        self.device = device
        self.processID = processID
    }

    /// A terminal that the user has named. If it is this process's own, job control counts too.
    package init(named device: Path) {
        self = Self.own.flatMap { $0.device == device ? $0 : nil } ?? Self(device: device)
    }

    private init(device: Path) {
        self.device = device
        processID = nil
    }

    package static var own: Self? { Self(ofProcess: getpid()) }

    /// Whether the process's job has the keyboard.
    package var isInForeground: Bool { processID.map { ProcessStatus(of: $0)?.isInForeground == true } ?? true }

    /// Nil if nothing else is reading the terminal.
    package var objectionToReading: Objection? {
        guard isInForeground else { return .inBackground }
        var settings = termios()
        guard withDescriptor({ tcgetattr($0.number, &settings) }) == 0 else { return .noTerminal }
        return settings.c_lflag & tcflag_t(ICANON) == 0 ? .notInLineMode : nil
    }

    /// Whether this process's stderr goes there.
    package var showsStandardError: Bool { Terminal.deviceOfStandardError == device }

    /// Drops the line if the terminal has been stopped, so that nobody waits for it.
    package func show(_ line: String) {
        _ = withDescriptor { terminal in
            let bytes = Array(line.printable.utf8) + [0x0D, 0x0A]
            return write(terminal.number, bytes, bytes.count)
        }
    }

    /// Drops what was typed and has not been read, which the shell would get next.
    package func dropUnreadInput() { _ = withDescriptor { tcflush($0.number, TCIFLUSH) } }

    private func withDescriptor<Value>(_ body: (Descriptor) -> Value) -> Value? {
        let flags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC
        guard let terminal = try? Descriptor(systemCall { open(device.cString, flags) }) else { return nil }
        defer { terminal.close() }
        // A background job that touches its own terminal is stopped, unless it blocks SIGTTOU.
        var stop = sigset_t()
        var before = sigset_t()
        sigaddset(&stop, SIGTTOU)
        pthread_sigmask(SIG_BLOCK, &stop, &before)
        defer { pthread_sigmask(SIG_SETMASK, &before, nil) }
        return body(terminal)
    }

    /// Linux numbers pseudo-terminals under the major 136. sysfs names the other terminals.
    private static func device(numbered number: UInt32) -> Path? {
        let major = number >> 8 & 0xFFF
        let minor = number & 0xFF | number >> 12 & 0xFFF00
        guard major != 136 else { return Path("/dev/pts/\(minor)") }
        let description = (try? readStream(Path("/sys/dev/char/\(major):\(minor)/uevent"), limit: 4096)) ?? []
        let entry = description.split(separator: 0x0A).first { $0.starts(with: "DEVNAME=".utf8) }
        return entry.map { Path("/dev") / Path(bytes: $0.dropFirst("DEVNAME=".count)) }
    }
}

/// The fields of `/proc/PID/stat` that tell of job control (proc(5)).
private struct ProcessStatus {
    let terminalNumber: UInt32
    let isInForeground: Bool

    /// Nil without a controlling terminal.
    init?(of processID: Int32) {
        // The program's name comes first, in brackets, and may itself hold brackets and spaces.
        guard let line = try? readStream(Path("/proc/\(processID)/stat"), limit: 4096),
            let nameEnd = line.lastIndex(of: UInt8(ascii: ")"))
        else { return nil }
        // state, ppid, pgrp, session, tty_nr, tpgid
        let fields = line[(nameEnd + 1)...].split(separator: 0x20).map { Int32(String(decoding: $0, as: UTF8.self)) }
        guard fields.count > 5, let terminal = fields[4], terminal != 0 else { return nil }
        terminalNumber = UInt32(bitPattern: terminal)
        isInForeground = fields[2] == fields[5]
    }
}
