import JSONRPC

/// One operation on a card. After a removal it is run again from its start, so it keeps its own notes.
typealias Step = (RequestTap) throws -> JSON

/// What a request wants done with a card.
struct CardTask {
    /// The application that the card must have, if any, as its `WrongCard.foreign` names it.
    let application: String?
    let run: Step
    /// Adds what the task knows to an error of its request. Any thread may call it.
    let annotate: @Sendable (RPCError) -> RPCError
}
