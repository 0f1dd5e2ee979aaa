import JSON
import JSONRPC
import Pinentry
import Posix

/// Asks the user for PINs, one at a time, in the way that `--ask-pin` chose.
package final class PINPrompt: Sendable {
    package enum Mode: String, CaseIterable, Sendable {
        case pinentry
        /// Through `pin.requested` and `pin.provide`.
        case host
    }

    private struct State {
        /// The request whose question is with the user.
        var asker: Call?
        var isWaitingForHost = false
        var provided: String?
        var isUnattended = false
    }

    /// A cancel is answered by the desk at once. This is only how soon the asking thread is free again.
    private static let pollInterval = Duration.milliseconds(50)

    private let mode: Mode?
    private let state = Monitor(State())

    init(mode: Mode?) { self.mode = mode }

    /// `pin.provide`.
    package var method: Method {
        let id = Param("id", .requestID, "The id of the request that asked.", example: 1)
        let pin = Param("pin", ValueType.text(bytes: 1...256).secret, "What the user entered.", example: "1234")
        return Method(
            "pin.provide", "Answers pin.requested. To give no PIN, cancel the request that asked.", params: id, pin,
            returns: .nothing, errors: [.notFound]
        ) { id, pin in try self.provide(pin, to: id) }
    }

    /// From now on a question ends its request, as nobody is there to answer.
    func stopPrompting() { state.withLock { $0.isUnattended = true } }

    func checkMayAsk(_ question: PINQuestion, for call: Call) throws(RPCError) {
        guard call.overtakes || (mode == nil && !question.isForUserOnly) else { return }
        let remedy =
            call.overtakes ? "Pass it: another question is open." : "Pass it, or start the worker with --ask-pin."
        throw .invalidParam(
            "pin", "The param \"pin\" is missing, and this needs one. \(remedy)",
            ["triesLeft": question.triesLeft.map { JSON($0) }])
    }

    /// Blocks until the user has answered. `checkCancellation` is called meanwhile, and may throw.
    func ask(_ question: PINQuestion, for call: Call, checkCancellation: @escaping () throws -> Void) throws -> String {
        func keepWaiting() throws {
            try checkCancellation()
            if state.read(\.isUnattended) { throw RPCError.unattended }
        }
        try takeTurn(for: call, keepWaiting)
        defer { state.withLock { $0 = State(isUnattended: $0.isUnattended) } }

        var asked = question
        let read: ([String]) throws -> String
        if mode == .host {
            read = { try self.askHost($0, asked, for: call, keepWaiting) }
        } else {
            if let announcement = question.announcement { call.notify(announcement(call.id)) }
            read = try Pinentry(on: Pinentry.workersTerminal, checkCancellation: keepWaiting).askForPIN
        }
        let pin = try read(question.lines + [question.triesLeft.map { "Tries left: \($0)." }].compactMap { $0 })
        asked.purpose = .confirm
        // As bytes, since strings that a card tells apart can be equal to Swift.
        if let confirmation = question.confirmation, try !read([confirmation]).utf8.elementsEqual(pin.utf8) {
            throw RPCError(.wrongPin, "The two PINs differ, so nothing was done.", ["reason": "mismatch"])
        }
        return pin
    }

    private func takeTurn(for call: Call, _ keepWaiting: () throws -> Void) throws {
        while true {
            try keepWaiting()
            let hasTurn = state.withLock { state in
                guard state.asker == nil else { return false }
                state.asker = call
                return true
            }
            if hasTurn { return }
            state.wait(until: .now + Self.pollInterval) { $0.asker == nil }
        }
    }

    private func askHost(_ lines: [String], _ question: PINQuestion, for call: Call, _ keepWaiting: () throws -> Void)
        throws
        -> String
    {
        guard call.id != .null else {
            throw RPCError.invalidParam("pin", "A PIN is needed, and a request without an id cannot be asked for one.")
        }
        state.withLock { state in
            state.isWaitingForHost = true
            state.provided = nil
        }
        let message = lines.map(\.printable).joined(separator: "\n")
        call.notify(Notifications.pinRequested(.init(id: call.id, message: message, question: question)))
        while true {
            state.wait(until: .now + Self.pollInterval) { $0.provided != nil || $0.isUnattended }
            if let pin = state.read(\.provided) { return pin }
            try keepWaiting()
        }
    }

    private func provide(_ pin: String, to id: JSON) throws(RPCError) {
        try state.withLock { state throws(RPCError) in
            guard state.isWaitingForHost, let asker = state.asker, asker.id == id, !asker.isSettled else {
                throw RPCError(.notFound, "No request with this id is waiting for a PIN. It may have ended meanwhile.")
            }
            state.isWaitingForHost = false
            state.provided = pin
        }
    }
}
