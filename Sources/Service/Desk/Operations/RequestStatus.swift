import JSONRPC
import Posix
import SmartCard

/// What a request has sent to its card, and whether it may send more. The desk reads it to cancel and to time out.
struct TapStatus {
    var cancellation: RPCError?
    private(set) var mayHaveChangedCard = false
    private var mayHaveChangedHome = false
    /// When the command in flight was sent.
    private(set) var sentAt: Instant?
    /// Whether the command in flight, or the one after it, must not be kept from the card.
    private(set) var isShielded = false
    private var isBetweenPair = false
    private var advice: String?

    /// Checks for a cancel and notes the command's effect in one step, so that `notDone` is never a lie.
    mutating func admit(_ command: Transmission, at time: Instant) throws {
        if command.effect != .continuation {
            guard cancellation == nil || isBetweenPair else { throw Cancelled() }
            isShielded = isBetweenPair || command.effect == .firstOfPair
            isBetweenPair = command.effect == .firstOfPair
        }
        if command.effect == .lasting || command.effect == .firstOfPair { mayHaveChangedCard = true }
        advice = command.advice ?? advice
        sentAt = time
    }

    /// For a chain's step that is about to write to the home.
    mutating func noteChangeOfHome() { mayHaveChangedHome = true }

    mutating func endCommand() {
        sentAt = nil
        isShielded = isBetweenPair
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
