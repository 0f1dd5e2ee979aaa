import JSONRPC
import Posix
import SmartCard

/// What a request has done, and whether it may do more. The thread that runs it shares this with the desk.
///
/// Checking for a cancel and noting a change are one step, so that the outcome `notDone` is never a lie.
struct RequestStatus {
    /// A command that its reader has not answered yet.
    struct InFlight {
        let timeout: Duration
        let deadline: Instant
    }

    /// The prompt for the touch that the command in flight may be waiting for.
    enum TouchPrompt {
        case due(Instant, Notification)
        case sent
    }

    var cancellation: RPCError?
    var cancelledAt: Instant?
    var touchPrompt: TouchPrompt?
    /// The card that it has met, and must have back.
    var label = CardLabel()
    private var mayHaveChangedCard = false
    private(set) var inFlight: InFlight?
    private var mayHaveChangedHome = false
    private var advice: String?

    private var isCommitted = false
    private var isBetweenPair = false
    private var isInPair = false

    /// Whether a cancel must wait: a change to the home is being made, or two commands that belong together are.
    var defersCancel: Bool { isCommitted || isInPair }

    /// Lets a command go to the card, and returns when its answer is due.
    mutating func admit(_ command: CardCommand, mayCancel: Bool, at time: Instant) throws -> Instant {
        if mayCancel, cancellation != nil { throw Cancelled() }
        if command.effect != .continuation {
            isInPair = isBetweenPair || command.effect == .firstOfPair
            isBetweenPair = command.effect == .firstOfPair
        }
        if command.isPersistent { mayHaveChangedCard = true }
        advice = command.advice ?? advice
        inFlight = InFlight(timeout: command.timeout, deadline: time + command.timeout)
        return time + command.timeout
    }

    /// Sends the prompt for a touch once it is due. Until then, returns when that is.
    mutating func promptForTouch(_ call: Call, at now: Instant) -> Instant? {
        guard case .due(let time, let prompt) = touchPrompt else { return nil }
        guard time <= now else { return time }
        touchPrompt = .sent
        call.notify(prompt)
        return nil
    }

    mutating func endCommand() {
        inFlight = nil
        isInPair = isBetweenPair
    }

    /// Lets a change to the home or the TPM go ahead. No cancel counts from here to the end of the phase.
    mutating func commit() throws {
        guard cancellation == nil || isCommitted else { throw Cancelled() }
        isCommitted = true
        mayHaveChangedHome = true
    }

    /// Comes between two phases, where a cancel counts again.
    mutating func endPhase() throws {
        isCommitted = false
        guard cancellation == nil else { throw Cancelled() }
    }

    /// A step that has finished leaves nothing for the user to find out.
    mutating func endStep() { advice = nil }

    func addingOutcome(to error: RPCError) -> RPCError {
        guard error.kind.hasOutcome else { return error }
        var error = error
        if mayHaveChangedCard || mayHaveChangedHome { error.data["outcome"] = "unknown" }
        if let advice { error.message += " " + advice }
        return error
    }
}
