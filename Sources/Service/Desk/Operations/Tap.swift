import JSONRPC
import Posix
import SmartCard

/// What a request's tap phase works with: its card, and the way back to the desk and the host.
package final class Tap {
    /// A card in hand, and the ways back to the desk.
    struct Transaction {
        let link: CardLink
        let reader: String
        let card: Reader.Card
        /// Tells the desk that this is the card that the request was waiting for.
        let confirm: () -> Void
        /// Has the desk look at the request when a response is due.
        let watch: (Instant) -> Void
    }

    /// A key does not signal that it waits for a touch. One that is silent for this long is taken to, as ykman takes it.
    private static let touchPromptDelay = Duration.milliseconds(500)

    package let request: RequestContext
    package let connection: CardConnection
    /// Lets a chain turn its steps' progress into its own.
    var scaleProgress: (Notifications.Progress) -> Notifications.Progress = { $0 }
    /// What the last attempt asked of the reader's hold.
    private(set) var holdChanges: [Hold.Change] = []
    private var transaction: Transaction

    init(for request: RequestContext, in transaction: Transaction) {
        self.request = request
        self.transaction = transaction
        connection = CardConnection(on: transaction.link)
        connection.delegate = self
    }

    deinit { connection.close() }

    package var reader: String { transaction.reader }
    package var card: Reader.Card { transaction.card }

    /// Keeps the transaction open after the request, until the reader has been idle this long.
    package func hold(whileIdleFor idle: Duration) { holdChanges.append(.hold(idle: idle)) }

    func attempt(_ work: (Tap) throws -> Phase, in next: Transaction) throws -> CardConnection.Attempt<Phase> {
        transaction = next
        holdChanges = []
        request.hasCard = true
        defer {
            request.hasCard = false
            request.status.withLock { [label = connection.cardLabel] in $0.label = label }
        }
        return try connection.attempt(on: next.link) { try work(self) }
    }
}

extension Tap: CardConnectionDelegate {
    /// It has the desk time the command out if the reader never answers.
    package func willSend(_ command: CardCommand, mayCancel: Bool) throws {
        transaction.watch(try request.status.withLock { try $0.admit(command, mayCancel: mayCancel, at: .now) })
        guard command.touch != .never else { return }
        let call = request.call
        let isCertain = command.touch == .certain
        let prompt = Notifications.tapRequested(
            .init(
                id: call.id, reason: .touch, reader: reader, application: request.application,
                label: connection.cardLabel,
                isCertain: isCertain))
        let due = request.status.withLock { status in
            status.touchPrompt = .due(.now + (isCertain ? .zero : Self.touchPromptDelay), prompt)
            return status.promptForTouch(call, at: .now)
        }
        if let due { transaction.watch(due) }
    }

    package func didSend(_ command: CardCommand, status: StatusWord?) {
        let prompt = request.status.withLock { status in
            status.endCommand()
            return status.touchPrompt.take()
        }
        if case .sent = prompt, status == .success || status?.sw1 == 0x61 {
            request.call.notify(Notifications.tapped((request.call.id, reader)))
        }
    }

    package func didConfirmCard() { transaction.confirm() }

    package func didProgress(done: Int, total: Int, _ stage: Stage) {
        // Waiting for the host to read would keep a hand still.
        guard !request.call.isHostBehind else { return }
        let progress = scaleProgress(.init(done: done, total: total, stage: stage))
        request.call.notify(Notifications.progress((request.call.id, progress)))
    }

    package func keepPowered(for duration: Duration?) { holdChanges.append(.power(duration)) }
}
