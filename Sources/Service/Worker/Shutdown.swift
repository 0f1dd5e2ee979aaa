import Desk
import JSONRPC
import Posix

/// Ends a worker's work. Any thread may use it.
package struct Shutdown: Sendable {
    let calls: Server.Control
    let readers: Readers

    /// Finishes what can be finished without a person, cancels the rest, and lets go of the cards.
    package func drain() {
        readers.stopPrompting()
        calls.waitUntilIdle()
        readers.desk.close(by: .now + .milliseconds(500))
    }

    /// Cancels everything, and lets go of the cards as far as the time allows.
    ///
    /// The default leaves some of the promised second for writing the last answers.
    package func abort(
        because reason: String = "The worker was told to stop.", within time: Duration = .milliseconds(700)
    ) {
        let deadline = Instant.now + time
        calls.stop(because: reason, by: deadline)
        readers.desk.close(by: deadline)
    }
}
