/// Runs `work` on a card that a transport of your own reaches, and leaves the card logged out. It blocks.
///
/// `work` runs once. If the card leaves during one of its operations, that operation goes on when the same card is back.
/// - Parameters:
///   - nextCard: Waits until a card is presented, and returns the way to it. It is called at the start, after a removal
///     and after a wrong card. Throw to give up.
///   - work: What to do with the card.
public func withCard<Value>(
    from nextCard: (TapReason) throws -> any CardTransport, _ work: (CardConnection) throws -> Value
) throws -> Value {
    var link: CardLink?
    func letGo() {
        link?.logOut()
        link?.resetIfLoggedIn()
        link = nil
    }
    defer { letGo() }
    func nextLink(_ reason: TapReason) throws -> CardLink {
        letGo()
        let next = CardLink(over: try nextCard(reason))
        link = next
        return next
    }
    return try CardConnection.run(work, checkCancellation: {}, nextCard: nextLink)
}

extension CardConnection {
    /// Runs work that waits for its cards itself, with no scheduler above it.
    package static func run<Value>(
        _ work: (CardConnection) throws -> Value, checkCancellation: @escaping () throws -> Void,
        nextCard: (TapReason) throws -> CardLink
    ) throws -> Value {
        try withoutActuallyEscaping(nextCard) { nextCard in
            let delegate = CancellingDelegate(checkCancellation)
            let connection = CardConnection(on: try nextCard(.noCard))
            connection.delegate = delegate
            connection.nextCard = nextCard
            defer {
                connection.nextCard = nil
                connection.close()
                // A connection that has escaped its closure sends nothing more.
                connection.run.failure = Cancelled()
            }
            return try withExtendedLifetime(delegate) { try work(connection) }
        }
    }
}

private final class CancellingDelegate: CardConnectionDelegate {
    private let checkCancellation: () throws -> Void

    init(_ checkCancellation: @escaping () throws -> Void) { self.checkCancellation = checkCancellation }

    func willSend(_ command: CardCommand, mayCancel: Bool) throws { if mayCancel { try checkCancellation() } }
    func didSend(_ command: CardCommand, status: StatusWord?) {}
    func didConfirmCard() {}
    func didProgress(done: Int, total: Int, _ stage: Stage) {}
    /// The card is kept until the work ends.
    func keepPowered(for duration: Duration?) {}
}
