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
        case nowhereToAsk
    }

    /// How many seconds the user has.
    package static let patience = 60
    /// The low half of a GnuPG error number: GPG_ERR_TIMEOUT and GPG_ERR_CANCELED.
    private static let timedOut = 62
    private static let cancelled = 99

    private let process: ChildProcess
    private let checkCancellation: () throws -> Void
    private var deadline = Instant.now + .seconds(patience)

    /// `checkCancellation` is called while it waits, and may throw.
    package init(checkCancellation: @escaping () throws -> Void) throws {
        self.checkCancellation = checkCancellation
        // Job control would stop pinentry before it hides the typing, and the PIN would go to the shell.
        let isInBackground = Terminal.isInBackground
        do {
            let program = Process.path(in: "CARDPIPE_PINENTRY") ?? Path("pinentry")
            process = try ChildProcess(program, hasOwnSession: isInBackground)
        } catch {
            throw Failure.cannotStart(error)
        }
        _ = try answer()
        let ownTerminal = Terminal.exists && !isInBackground ? Terminal.path : Terminal.deviceOfStandardError
        let terminal = Process.environment("GPG_TTY") ?? ownTerminal
        // Without a terminal, pinentry-tty fails in a way that looks like the user's cancel.
        let flavor = String(decoding: try ask("GETINFO flavor").data, as: UTF8.self)
        guard terminal != nil || !(flavor.hasSuffix("tty") || flavor.hasSuffix("curses")) else {
            throw Failure.nowhereToAsk
        }
        let named = ["LC_ALL", "LC_CTYPE", "LANG"].lazy.compactMap(Process.environment).first
        // In the C locale, or one that is not installed, pinentry fails over any text that is not ASCII.
        let locale = named.flatMap { !["C", "POSIX"].contains($0) && Process.hasLocale($0) ? $0 : nil } ?? "C.UTF-8"
        for (option, value) in [("ttyname", terminal), ("ttytype", Process.environment("TERM")), ("lc-ctype", locale)] {
            if let value { _ = try ask("OPTION \(option)=\(Self.escaped(value))") }
        }
        _ = try ask("SETTITLE cardpipe")
        _ = try ask("SETTIMEOUT \(Self.patience)")
    }

    /// `description` is shown as plain text, one line for each of its own.
    package func askForPIN(description: [String]) throws -> String {
        _ = try ask("SETDESC " + description.map(Self.escaped).joined(separator: "%0A"))
        _ = try ask("SETPROMPT PIN:")
        deadline = .now + .seconds(Self.patience + 1)
        let (data, error) = try ask("GETPIN")
        switch error.map({ $0 & 0xFFFF }) {
        case nil where !data.isEmpty:
            guard let pin = String(validating: data, as: UTF8.self) else { throw Failure.notUTF8 }
            return pin
        case nil, Self.cancelled: throw Failure.declined
        case Self.timedOut: throw Failure.timeout
        default: throw Failure.nowhereToAsk
        }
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
        guard (try? process.send(command)) != nil else { throw Failure.nowhereToAsk }
        return try answer()
    }

    private func answer() throws -> (data: [UInt8], error: Int?) {
        var data: [UInt8] = []
        func keepWaiting() throws {
            try checkCancellation()
            guard Instant.now < deadline else { throw Failure.timeout }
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
        throw Failure.nowhereToAsk
    }
}
