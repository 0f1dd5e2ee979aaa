import Posix
import SmartCard

/// The machine's readers, through pcscd.
///
/// One thread follows them from first use until the process ends. Its wait is never cancelled, so it does not
/// matter that `SCardCancel` can be lost.
package final class PCSCReaders: ReaderSystem {
    private struct State {
        var observer: (@Sendable (ReaderSnapshot) -> Void)?
        var latest: ReaderSnapshot?
        var hasThread = false
        /// Set by `refresh`, and cleared by the first look at pcscd that starts after it.
        var isLookWanted = false
        var isLooking = false
    }

    private static let retryInterval = Duration.milliseconds(500)
    private static let patience = Duration.seconds(5)

    private let state = Monitor(State())

    package init() {}

    package func observe(_ observer: @escaping @Sendable (ReaderSnapshot) -> Void) {
        state.withLock { $0.observer = observer }
    }

    package func refresh() {
        let mustLook = state.withLock { state in
            switch state.latest {
            case .success, .failure(.serviceStuck): return false
            case .failure, nil: state.isLookWanted = true
            }
            if !state.hasThread { spawnThread(follow) }
            state.hasThread = true
            return true
        }
        guard mustLook else { return }
        if !state.wait(until: .now + Self.patience, for: { !$0.isLookWanted && !$0.isLooking }) {
            state.withLock { if $0.isLooking { publish(.failure(.serviceStuck), in: &$0) } }
        }
    }

    package func connect(to reader: String) throws(ReaderError) -> any CardConnection {
        try PCSCConnection(reader: reader)
    }

    @Sendable private func follow() {
        var insertions = 0
        while true {
            state.withLock {
                $0.isLookWanted = false
                $0.isLooking = true
            }
            do {
                var poller = try ReaderPoller()
                while true { finishLook(.success(try poller.next(numbering: &insertions))) }
            } catch {
                finishLook(.failure(error))
            }
            state.wait(until: .now + Self.retryInterval, for: \.isLookWanted)
        }
    }

    private func finishLook(_ snapshot: ReaderSnapshot) {
        state.withLock { state in
            state.isLooking = false
            if case .success = snapshot { state.isLookWanted = false }
            publish(snapshot, in: &state)
        }
    }

    private func publish(_ snapshot: ReaderSnapshot, in state: inout State) {
        guard snapshot != state.latest else { return }
        state.latest = snapshot
        state.observer?(snapshot)
    }
}
