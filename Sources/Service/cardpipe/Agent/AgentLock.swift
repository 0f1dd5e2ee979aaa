import LibCrypto
import Posix

/// `ssh-add -x` and `-X`.
final class AgentLock: Sendable {
    private let passphrase = Monitor<[UInt8]?>(nil)
    /// Held during an attempt, so that guessing from many connections is no quicker.
    private let wrongGuesses = Monitor(0)

    var isLocked: Bool { passphrase.read { $0 != nil } }

    func lock(with new: [UInt8]) { passphrase.withLock { $0 = $0 ?? new } }

    func unlock(with guess: [UInt8]) -> Bool {
        wrongGuesses.withLock { wrongGuesses in
            guard passphrase.read({ $0.map { constantTimeEqual($0, guess) } ?? false }) else {
                wrongGuesses = min(wrongGuesses + 1, 100)
                sleep(for: .milliseconds(100 * wrongGuesses))
                return false
            }
            wrongGuesses = 0
            passphrase.withLock { $0 = nil }
            return true
        }
    }
}
