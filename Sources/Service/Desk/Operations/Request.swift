import JSONRPC
import Posix
import SmartCard
import Store

/// What a request offers to each of its phases. Only the thread that is running one touches it.
package final class Request: Requester {
    /// Unwinds a phase that needs a person while it has a card. It runs again once `ask` has the answer.
    struct NeedsPerson: Pause {
        let question: PINQuestion
    }

    let call: Call
    let status: Monitor<RequestStatus>
    var hasCard = false
    /// The PINs that it has been given or has asked for, by application, so that a chain needs each only once.
    private var cardPINs: [String: String] = [:]
    private let prompt: PINPrompt
    /// By the question's text, until the step ends, so that a phase that runs again does not ask again.
    private var answers: [[String]: String] = [:]

    init(call: Call, status: Monitor<RequestStatus>, prompt: PINPrompt) {
        self.call = call
        self.status = status
        self.prompt = prompt
    }

    package func checkCancellation() throws {
        if status.read({ $0.cancellation != nil }) { throw Cancelled() }
    }

    package func commit() throws { try status.withLock { try $0.commit() } }

    /// Throws `invalidParams` if the worker may not ask this, so that the request should have carried the PIN.
    package func checkMayAsk(_ question: PINQuestion) throws { try prompt.checkMayAsk(question) }

    /// Gets a PIN from the user, if the worker may ask.
    ///
    /// Nobody is waited for with a transaction open: with the card in hand this throws, the card is let go, the user is
    /// asked, and the phase runs again. So ask in `prepare` wherever the need is known by then.
    package func askForPIN(_ question: PINQuestion) throws -> String {
        if let known = answers[question.lines] { return known }
        try checkMayAsk(question)
        guard !hasCard else { throw NeedsPerson(question: question) }
        let pin = try prompt.ask(question, for: call, checkCancellation: checkCancellation)
        answers[question.lines] = pin
        return pin
    }

    /// The PIN of a card's application: the one that is `given`, or that an earlier step had, or else the user's.
    package func cardPIN(of application: String, given: String?, _ question: PINQuestion) throws -> String {
        let pin = try given ?? cardPINs[application] ?? askForPIN(question)
        cardPINs[application] = pin
        return pin
    }

    func endPhase() throws { try status.withLock { try $0.endPhase() } }

    func endStep() {
        answers = [:]
        status.withLock { $0.endStep() }
    }

    /// What the host is told of an error that has ended a phase.
    func explain(_ error: any Error) -> RPCError {
        guard error is Cancelled, let cancellation = status.read(\.cancellation) else {
            return RPCError(mapping: error)
        }
        return cancellation
    }
}
