import Posix
import SmartCard

/// No card was presented in time.
public struct TapTimeout: Error {}

/// Waits for a tap on a PC/SC reader, runs `work` with that card, and leaves the card logged out.
///
/// `work` runs once, on a thread that has the reader to itself, so it may block. If the card leaves during one of its
/// operations, that operation goes on when the same card is back. Cancelling the task ends a wait at once, and an
/// operation before its next command, with `CancellationError`.
/// - Parameters:
///   - reader: A reader's whole name. Without it, the card that was presented last is taken, on any reader.
///   - timeout: How long to wait for a card, each time.
///   - onPrompt: Called, on that thread, when the user should present a card.
///   - work: What to do with the card.
public func withCard<Value: Sendable>(
    reader: String? = nil, timeout: Duration = .seconds(60),
    onPrompt: @escaping @Sendable (TapReason) -> Void = { _ in },
    _ work: @escaping @Sendable (CardConnection) throws -> Value
) async throws -> Value {
    let isCancelled = Monitor(false)
    return try await withTaskCancellationHandler {
        try await withCheckedThrowingContinuation { continuation in
            spawnThread {
                let wait = TapWait(
                    at: .shared, reader: reader, timeout: timeout, isCancelled: isCancelled, onPrompt: onPrompt)
                let outcome = Result {
                    try CardConnection.run(work, checkCancellation: wait.checkCancellation, nextCard: wait.nextCard)
                }
                wait.letGo()
                continuation.resume(with: outcome.mapError { $0 is Cancelled ? CancellationError() : $0 })
            }
        }
    } onCancel: {
        isCancelled.withLock { $0 = true }
        SharedReaders.shared.wakeWaiters()
    }
}
