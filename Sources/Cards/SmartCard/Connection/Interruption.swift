/// A command that got no answer. It may have been carried out, and the card has lost its volatile state.
///
/// It unwinds card code, which is then run again from its start.
public enum Interruption: Error, Equatable {
    /// The card left.
    case removal
    /// The card is still there. The exchange failed, for this reason, and the card has been reset.
    case fault(String)
}

/// An interruption that the work must not get over by starting again.
public struct FinalInterruption: Error {
    /// What happened.
    public let cause: Interruption
    /// Why not, as a sentence for the user.
    public let reason: String

    package init(_ cause: Interruption, reason: String) {
        self.cause = cause
        self.reason = reason
    }
}

/// A command that was not sent, because the reader is known to be unable to deliver it.
package enum Undeliverable: Error {
    case tooLong(bytes: Int)
    /// An interindustry command, for a tag that has only memory.
    case forStorageTag
}

/// Runs `body` so that an interruption ends the request, where it would otherwise start again.
package func withoutResuming<Value>(because reason: String, _ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch let cause as Interruption {
        throw FinalInterruption(cause, reason: reason)
    }
}

extension Error {
    /// Whether it ends this run of the card code, so that no other way of asking the card is worth trying.
    package var interruptsOperation: Bool { self is Interruption || self is ReaderError || self is Cancelled }
}

/// Thrown so that the card is let go while a person is asked something. Another card may be there afterwards.
package protocol Pause: Error {}
