import JSONRPC
import Posix
import SmartCard
import Store

/// What a request offers to each of its phases. Only the thread that is running one touches it.
package final class RequestContext: Requester {
    /// Unwinds a phase that needs a person while it has a card. It runs again after `workWithoutCard`.
    struct NeedsPerson: Pause {}

    let call: Call
    let application: ApplicationName?
    let status: Monitor<RequestStatus>
    var hasCard = false
    var workWithoutCard: (() throws -> Void)?
    private var states: [AnyObject] = []
    /// The PINs that it has been given or has asked for, by application, so that a chain needs each only once.
    private var cardPINs: [String: String] = [:]
    private let prompt: PINPrompt
    /// By the question's text, until the step ends, so that a phase that runs again does not ask again.
    private var answers: [[String]: String] = [:]

    init(call: Call, application: ApplicationName?, status: Monitor<RequestStatus>, prompt: PINPrompt) {
        self.call = call
        self.application = application
        self.status = status
        self.prompt = prompt
    }

    package func checkCancellation() throws {
        if status.read({ $0.cancellation != nil }) { throw Cancelled() }
    }

    package func commit() throws { try status.withLock { try $0.commit() } }

    /// Throws `invalidParams` if the worker may not ask this, so that the request should have carried the PIN.
    package func checkMayAsk(_ question: PINQuestion) throws { try prompt.checkMayAsk(question, for: call) }

    /// The request's own object of this type, which `make` makes on first use. A chain's steps share it.
    package func state<State: AnyObject>(_ make: () -> State) -> State {
        for case let existing as State in states { return existing }
        let state = make()
        states.append(state)
        return state
    }

    /// Runs `work`, which may wait for a person, and must keep its result for the phase's next run.
    ///
    /// Nobody is waited for with a transaction open: with the card in hand this throws, the card is let go, `work` runs,
    /// and the phase runs again. So call it in `prepare` wherever the need is known by then.
    package func withoutCard(_ work: @escaping () throws -> Void) throws {
        guard hasCard else { return try work() }
        workWithoutCard = work
        throw NeedsPerson()
    }

    /// Gets a PIN from the user, if the worker may ask. It does so `withoutCard`.
    package func askForPIN(_ question: PINQuestion) throws -> String {
        if answers[question.lines] == nil {
            try checkMayAsk(question)
            try withoutCard { [unowned self] in
                var question = question
                question.serialNumber = status.read(\.label.serialNumber) ?? question.serialNumber
                answers[question.lines] = try prompt.ask(question, for: call, checkCancellation: checkCancellation)
            }
        }
        return answers[question.lines, default: ""]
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
