import JSON
import JSONRPC
import Posix
import SmartCard

/// A request that waits for no card, but comes after the earlier ones for its reader. It lives under the desk's lock.
final class ReaderTask {
    enum Purpose {
        /// `card.release`.
        case release(resets: Bool)
        /// Work on the reader itself, and whether that may change something.
        case reader(isPersistent: Bool, @Sendable (ReaderHandle) throws -> JSON)
    }

    let sequence: Int
    /// Nil for any reader.
    let reader: String?
    let purpose: Purpose
    let call: Call
    /// How long another program may keep it from its reader.
    let timeout: Duration
    var hasBegun = false
    /// A release is done when each card that it is for has been let go.
    var readersLeft = 1

    init(sequence: Int, reader: String?, purpose: Purpose, timeout: Duration, call: Call) {
        self.sequence = sequence
        self.reader = reader
        self.purpose = purpose
        self.timeout = timeout
        self.call = call
    }

    func isBehind(_ job: Job) -> Bool {
        !call.overtakes && job.sequence < sequence && (job.reader == nil || reader == nil || job.reader == reader)
    }

    func settle(_ outcome: Outcome) {
        guard case .failure(var error) = outcome, error.kind.hasOutcome, hasBegun, case .reader(true, _) = purpose
        else { return call.settle(outcome) }
        error.data["outcome"] = "unknown"
        call.settle(.failure(error))
    }
}
