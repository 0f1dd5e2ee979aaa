import PCSCLite
import Posix
import SmartCard

/// The machine's readers, as all of a process's calls of `withCard` share them.
final class SharedReaders: Sendable {
    struct State {
        var snapshot = ReaderSnapshot.success([])
        /// The readers that a call has. Connecting inside the process's own transaction would deadlock pcscd.
        var taken: Set<String> = []
    }

    static let shared = SharedReaders()

    let system = PCSCReaders()
    let state = Monitor(State())

    private init() {
        system.observe { [state] snapshot in state.withLock { $0.snapshot = snapshot } }
    }

    func wakeWaiters() { state.withLock { _ in } }
}

/// One call's waiting for its cards, and the reader that it has meanwhile.
final class TapWait {
    private static let retryInterval = Duration.milliseconds(100)

    private let readers: SharedReaders
    private let wantedReader: String?
    private let timeout: Duration
    private let isCancelled: Monitor<Bool>
    private let onPrompt: (TapReason) -> Void
    private var port: ReaderPort?
    /// The insertions that have left, do not answer, or were the wrong card.
    private var tried: Set<Int> = []

    init(
        at readers: SharedReaders, reader: String?, timeout: Duration, isCancelled: Monitor<Bool>,
        onPrompt: @escaping (TapReason) -> Void
    ) {
        self.readers = readers
        wantedReader = reader
        // Further off, a deadline would overflow the clock.
        self.timeout = min(max(timeout, .zero), .seconds(Int32.max))
        self.isCancelled = isCancelled
        self.onPrompt = onPrompt
    }

    func checkCancellation() throws {
        if isCancelled.read({ $0 }) { throw Cancelled() }
    }

    func nextCard(for reason: TapReason) throws -> CardLink {
        let deadline = Instant.now + timeout
        var hasPrompted = false
        while true {
            letGo()
            try checkCancellation()
            readers.system.refresh()
            if let (reader, card) = try takeCandidate() {
                if let link = try open(card, on: reader, by: deadline) { return link }
                continue
            }
            if !hasPrompted { onPrompt(reason) }
            hasPrompted = true
            let hasNews = readers.state.wait(until: deadline) { state in
                isCancelled.read { $0 } || (try? state.snapshot.get()) == nil || candidate(in: state) != nil
            }
            guard hasNews else { throw TapTimeout() }
        }
    }

    func letGo() {
        guard let port = port.take() else { return }
        port.release(to: .none)
        readers.state.withLock { [reader = port.reader] in _ = $0.taken.remove(reader) }
    }

    private func takeCandidate() throws -> (reader: String, card: Reader.Card)? {
        try readers.state.withLock { state in
            _ = try state.snapshot.get()
            guard let found = candidate(in: state) else { return nil }
            state.taken.insert(found.reader)
            return found
        }
    }

    /// Of the cards that have not been tried, the one that was presented last.
    private func candidate(in state: SharedReaders.State) -> (reader: String, card: Reader.Card)? {
        let free = ((try? state.snapshot.get()) ?? []).filter {
            $0.name == wantedReader ?? $0.name && !state.taken.contains($0.name)
        }
        let cards = free.compactMap { reader in reader.occupant.map { (reader: reader.name, card: $0) } }
        return cards.filter { !tried.contains($0.card.insertion) }.max { $0.card.insertion < $1.card.insertion }
    }

    /// Nil if the wait goes on.
    private func open(_ card: Reader.Card, on reader: String, by deadline: Instant) throws -> CardLink? {
        let port = ReaderPort(reader: reader, system: readers.system, isTracing: false)
        self.port = port
        do throws(ReaderPort.Obstacle) {
            let link = try port.open(card)
            tried.insert(card.insertion)
            // A mute card that has powered up comes again as a new insertion, with its ATR.
            return card.isMute ? nil : link
        } catch .service(let error) {
            guard error == .cardBusy, .now < deadline else { throw error }
            sleep(for: Self.retryInterval)
        } catch {
            tried.insert(card.insertion)
        }
        return nil
    }
}
