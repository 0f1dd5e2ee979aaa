/// Why work has to wait for a person.
public enum TapReason: String, CaseIterable, Sendable {
    /// No card has been presented yet.
    case noCard
    /// The card left in mid-operation, and must come back.
    case removed
    /// The card is of another kind, or not the one that left.
    case wrongCard
    /// A security key waits for a finger.
    case touch
}

/// A kind of long work.
package struct Stage: Sendable {
    /// It never changes, so that a host can put its own words to it.
    package let word: String
    package let message: String

    package init(_ word: String, _ message: String) {
        self.word = word
        self.message = message
    }
}

/// Whoever runs card work: it can cancel that, and hears what a user should be told.
package protocol CardConnectionDelegate: AnyObject {
    /// Throws `Cancelled` to keep the command from being sent, if `mayCancel`. `didSend` follows unless it throws.
    func willSend(_ command: CardCommand, mayCancel: Bool) throws

    /// The status is nil if no response came, and for a reset.
    func didSend(_ command: CardCommand, status: StatusWord?)

    /// The card is the one that the work was waiting for.
    func didConfirmCard()

    func didProgress(done: Int, total: Int, _ stage: Stage)

    /// Asks that the card keep its power, and so its volatile state, for a while after the work. Nil ends that.
    func keepPowered(for duration: Duration?)
}
