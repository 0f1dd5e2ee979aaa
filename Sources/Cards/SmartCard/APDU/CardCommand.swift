/// The bytes of a command, with what a trace, a cancel and an error must know about it.
package struct CardCommand: Sendable {
    package enum Effect: Sendable {
        /// It only reads, or changes what the card forgets with its power.
        case none
        /// It may change the card for good.
        case persistent
        /// Persistent, and the card is of no use until the next command, so no cancel may come between them.
        case firstOfPair
        /// It fetches the rest of the previous command's answer.
        case continuation
    }

    package enum Origin: Sendable {
        case application
        /// A raw APDU from the API's caller. Nothing is known of what it does.
        case host
        /// As `host`, and not a byte of it may be changed to suit the reader.
        case hostVerbatim
    }

    /// Whether the card waits for a finger before it answers.
    package enum Touch: Sendable {
        case never
        /// The card does not tell, or it remembers a touch for a while.
        case possible
        case certain
    }

    package var name: String
    package var bytes: [UInt8]
    package var effect: Effect
    /// What to tell the user if the request ends without learning what this command did.
    package var advice: String?

    /// How long the reader may take to answer it.
    package var timeout = Duration.seconds(30)
    /// The instruction that fetches the rest of an answer that ends with 61xx: GET RESPONSE, unless the application
    /// has one of its own.
    package var getResponseINS: UInt8 = 0xC0

    /// Whether to ask for more after a response that fills Le exactly, although that ends with 9000.
    package var asksAgainAfterFullResponse = false
    /// Whether so much of an answer is all that is wanted, so that the rest need not be fetched.
    package var isEnough: (@Sendable ([UInt8]) -> Bool)?
    package var origin = Origin.application
    package var touch = Touch.never

    package var isPersistent: Bool { effect == .persistent || effect == .firstOfPair }

    package init(_ name: String, _ bytes: [UInt8], effect: Effect = .none, advice: String? = nil) {
        self.name = name
        self.bytes = bytes
        self.effect = effect
        self.advice = advice
    }
}
