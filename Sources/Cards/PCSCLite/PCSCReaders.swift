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
        var rawNames: [String: [CChar]] = [:]
        var hasThread = false
        var isWatched = false
        /// Set by `refresh`, and cleared by the first look at pcscd that starts after it.
        var isLookWanted = false
        var isLooking = false

        func reader(named name: String) -> Reader? { (try? latest?.get())?.first { $0.name == name } }
    }

    private static let timeout = Duration.seconds(5)
    /// pcscd asks a reader that cannot tell it by itself every 400 ms.
    private static let timeToNoticeRemoval = Duration.milliseconds(600)

    private let state = Monitor(State())
    /// Locked from a look to its publication, so that snapshots come in order. `state` nests inside it.
    private let readerList = Monitor(ReaderList())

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
        if !state.wait(until: .now + Self.timeout, for: { !$0.isLookWanted && !$0.isLooking }) {
            state.withLock { if $0.isLooking { publish(.failure(.serviceStuck), in: &$0) } }
        }
    }

    package func setWatched(_ isWatched: Bool) { state.withLock { $0.isWatched = isWatched } }

    /// Trying the card instead would be quicker. But a reset that finds no card marks the reader empty behind the back
    /// of pcscd's own watch, which then misses a card that is back before its next look.
    package func hasLeft(_ card: Reader.Card, reader: String) -> Bool {
        state.wait(until: .now + Self.timeToNoticeRemoval) { state in
            guard let occupant = state.reader(named: reader)?.occupant else { return true }
            return occupant != card && !occupant.isMute && !card.isMute
        }
    }

    package func connect(to reader: String) throws(ReaderError) -> any CardHandle {
        let connection = try PCSCConnection(reader: rawName(of: reader), isDirect: false)
        // pcscd tells nobody when connecting has powered a mute card up.
        if state.read({ $0.reader(named: reader)?.isMute == true }) { try look(through: connection.context) }
        return connection
    }

    package func connectDirectly(to reader: String) throws(ReaderError) -> any ReaderConnection {
        try PCSCConnection(reader: rawName(of: reader), isDirect: true)
    }

    private func rawName(of reader: String) -> [CChar] {
        state.read { $0.rawNames[reader] } ?? Array(reader.utf8CString)
    }

    @Sendable private func follow() {
        while true {
            state.withLock { state in
                state.isLookWanted = false
                state.isLooking = true
            }
            do throws(ReaderError) {
                let context = try Context()
                while true { try context.waitForChange(from: look(through: context)) }
            } catch {
                readerList.withLock { $0.forget() }
                state.withLock { finishLook(.failure(error), in: &$0) }
                waitToTryAgain(after: error)
            }
        }
    }

    /// Waits until a request or a subscriber wants readers again. pcscd logs each denial as critical, so after one the
    /// pause is long.
    private func waitToTryAgain(after failure: ReaderError) {
        state.wait { $0.isLookWanted || $0.isWatched }
        let pause: Duration = [.noService, .noLibrary].contains(failure) ? .milliseconds(500) : .seconds(30)
        state.wait(until: .now + pause, for: \.isLookWanted)
    }

    @discardableResult
    private func look(through context: Context) throws(ReaderError) -> [ReaderList.Entry] {
        try readerList.withLock { readerList throws(ReaderError) in
            let readers = try readerList.look(through: context)
            state.withLock { state in
                state.rawNames = Dictionary(readerList.entries.map { ($0.name, $0.rawName) }) { first, _ in first }
                finishLook(.success(readers), in: &state)
            }
            return readerList.entries
        }
    }

    private func finishLook(_ snapshot: ReaderSnapshot, in state: inout State) {
        state.isLooking = false
        if case .success = snapshot { state.isLookWanted = false }
        publish(snapshot, in: &state)
    }

    private func publish(_ snapshot: ReaderSnapshot, in state: inout State) {
        guard snapshot != state.latest else { return }
        state.latest = snapshot
        state.observer?(snapshot)
    }
}
