/// Why an application's operation on a card has failed.
package struct CardError: Error {
    package enum Kind: Sendable {
        /// The card refused a command. A tag gives no status of its own.
        case declined(StatusWord?)
        case wrongState
        case badResponse
        case wrongSecret
        case notFound
        case alreadyExists
        case corrupt
        /// The card, its reader or cardpipe lacks what it takes.
        case unavailable
        case missedTouch
        /// The guard of this name stopped it.
        case guarded(String)
        /// The param of this name does not suit this card.
        case badParam(String)
        case tooLong(param: String, bytes: Int, mostBytes: Int)
    }

    package let kind: Kind
    /// What happened and what to do. It holds nothing that the card stores.
    package let message: String

    package init(_ kind: Kind, _ message: String) {
        self.kind = kind
        self.message = message
    }
}
