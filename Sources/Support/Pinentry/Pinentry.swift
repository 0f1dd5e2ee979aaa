import Bytes
import Posix

/// Asks the user for a PIN through GnuPG's pinentry, in the Assuan protocol, so that the host never sees it.
package final class Pinentry {
    /// Why no PIN came.
    package enum Failure: Error {
        case declined
        case timeout
        case notUTF8
        case cannotStart(SystemError)
        /// It has no display, and may have no terminal, for this reason.
        case nowhereToAsk(ProcessTerminal.Objection)
        /// It ended, or reported an error of its own.
        case failed
    }

    /// How many seconds the user has.
    package static let timeout = 60
    /// The low half of a GnuPG error number: GPG_ERR_TIMEOUT and GPG_ERR_CANCELED.
    private static let timedOut = 62
    private static let cancelled = 99

    private let process: ChildProcess
    private let terminal: TerminalChoice
    private let checkCancellation: () throws -> Void
    private var deadline = Instant.now + .seconds(timeout)

    /// `checkCancellation` is called while it waits, and may throw.
    package init(on terminal: TerminalChoice, checkCancellation: @escaping () throws -> Void) throws {
        self.terminal = terminal
        self.checkCancellation = checkCancellation
        let device = (try? terminal.get())?.device
        do {
            let program = Process.path(in: "CARDPIPE_PINENTRY") ?? Path("pinentry")
            // In our session it could open our terminal by itself, and job control could stop it before it hides the typing.
            let sharesOurJob = ProcessTerminal.own.map { $0.device == device && $0.isInForeground } ?? false
            process = try ChildProcess(program, hasOwnSession: !sharesOurJob)
        } catch {
            throw Failure.cannotStart(error)
        }
        _ = try answer()
        // Without a terminal, pinentry-tty fails in a way that looks like the user's cancel.
        let flavor = String(decoding: try ask("GETINFO flavor").data, as: UTF8.self)
        guard device != nil || !(flavor.hasSuffix("tty") || flavor.hasSuffix("curses")) else { throw failure }
        let named = ["LC_ALL", "LC_CTYPE", "LANG"].lazy.compactMap(Process.environment).first
        // In the C locale, or one that is not installed, pinentry fails over any text that is not ASCII.
        let locale = named.flatMap { !["C", "POSIX"].contains($0) && Process.hasLocale($0) ? $0 : nil } ?? "C.UTF-8"
        let options = [
            ("ttyname", device?.description), ("ttytype", Process.environment("TERM")), ("lc-ctype", locale),
        ]
        for (option, value) in options {
            if let value { _ = try ask("OPTION \(option)=\(Self.escaped(value))") }
        }
        _ = try ask("SETTITLE cardpipe")
        _ = try ask("SETTIMEOUT \(Self.timeout)")
    }

    /// `description` is shown as plain text, one line for each of its own.
    package func askForPIN(description: [String]) throws -> String {
        _ = try ask("SETDESC " + description.map(Self.escaped).joined(separator: "%0A"))
        _ = try ask("SETPROMPT PIN:")
        deadline = .now + .seconds(Self.timeout + 1)
        // Half a PIN must not be left for the shell.
        var isAnswered = false
        defer { if !isAnswered { try? terminal.get().dropUnreadInput() } }
        let (data, error) = try ask("GETPIN")
        isAnswered = error == nil
        switch error.map({ $0 & 0xFFFF }) {
        case nil where !data.isEmpty:
            guard let pin = String(validating: data, as: UTF8.self) else { throw Failure.notUTF8 }
            return pin
        case nil, Self.cancelled: throw Failure.declined
        case Self.timedOut: throw Failure.timeout
        default: throw failure
        }
    }

    /// pinentry does not say why it cannot ask. Where it was given no terminal, that is the likely cause.
    private var failure: Failure {
        if case .failure(let objection) = terminal { .nowhereToAsk(objection) } else { .failed }
    }

    /// Keeps text from being a command to pinentry or to its terminal. Assuan lines end at 1,000 bytes.
    private static func escaped(_ text: String) -> String {
        var line = ""
        for scalar in text.printable.unicodeScalars where line.utf8.count < 800 {
            line += scalar == "%" ? "%25" : String(scalar)
        }
        return line
    }

    private func ask(_ command: String) throws -> (data: [UInt8], error: Int?) {
        guard (try? process.send(command)) != nil else { throw failure }
        return try answer()
    }

    private func answer() throws -> (data: [UInt8], error: Int?) {
        var data: [UInt8] = []
        func keepWaiting() throws {
            try checkCancellation()
            guard Instant.now < deadline else { throw Failure.timeout }
            // After Ctrl-Z the shell reads the terminal again.
            if (try? terminal.get())?.isInForeground == false { throw Failure.nowhereToAsk(.inBackground) }
        }
        while let line = try process.readLine(whileWaiting: keepWaiting), data.count < 4096 {
            if line.starts(with: "OK".utf8) { return (data, nil) }
            if line.starts(with: "ERR ".utf8) {
                return ([], Int(String(decoding: line.dropFirst(4).prefix(while: \.isASCIIDigit), as: UTF8.self)) ?? 0)
            }
            var rest = line.starts(with: "D ".utf8) ? line.dropFirst(2) : []
            while let byte = rest.popFirst() {
                let escape = byte == UInt8(ascii: "%") ? Hex.decode(digits: Array(rest.prefix(2))) : nil
                if escape != nil { rest = rest.dropFirst(2) }
                data += escape ?? [byte]
            }
        }
        throw failure
    }
}
