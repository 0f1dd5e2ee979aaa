import Posix
import SmartCard

/// One in-process reader, with the cards that can be put on it and the faults that a hand can cause.
package final class VirtualReader: ReaderSystem {
    /// A removal, or a failed exchange, that is waiting to happen.
    package struct Fault: Sendable {
        /// How far the first unanswered command gets.
        package enum Reach: Sendable {
            case undelivered
            case torn
            case executed
        }

        var answersLeft: Int
        let reach: Reach
        let cardStays: Bool

        package init(after answers: Int, _ reach: Reach, cardStays: Bool = false) {
            self.cardStays = cardStays
            answersLeft = answers
            self.reach = reach
        }
    }

    private struct State {
        var cards: [String: VirtualCard] = [:]
        var present: VirtualCard?
        var insertion = 0
        var fault: Fault?
        var latency = Duration.zero
        var commandCount = 0
        var observer: (@Sendable (ReaderSnapshot) -> Void)?

        mutating func present(_ card: VirtualCard?) {
            present?.losePower()
            present = card
            insertion += 1
            publish()
        }

        func card(of insertion: Int) throws(ReaderError) -> VirtualCard {
            guard let present, insertion == self.insertion else { throw VirtualReader.noCard }
            return present
        }

        func publish() {
            let card = present.map { _ in Reader.Card(atr: .simulated, insertion: insertion) }
            observer?(.success([Reader(name: VirtualReader.name, occupant: card)]))
        }
    }

    private final class Connection: CardConnection {
        let reader: VirtualReader
        let insertion: Int

        init(reader: VirtualReader, insertion: Int) {
            self.reader = reader
            self.insertion = insertion
        }

        var vendor: String? { "cardpipe" }
        var isT0: Bool { false }

        /// It answers the request for its features, of which it has none.
        func control(_ code: Int, _ data: [UInt8]) throws(ReaderError) -> [UInt8] {
            guard code == ReaderFeatures.requestCode else { throw .unsupported }
            return []
        }

        // No other program can reach this reader, so there is nobody to keep out.
        func beginTransaction() {}
        func endTransaction() {}

        func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8] {
            try reader.transmit(command, insertion: insertion)
        }

        func reset() throws(ReaderError) {
            try reader.state.withLock { state throws(ReaderError) in try state.card(of: insertion).losePower() }
        }
    }

    package static let name = Reader.simulatedName

    private static let noCard = ReaderError.noAnswer("There is no card.")

    private let state = Monitor(State())

    package init() {}

    /// How many commands have reached any card.
    package var commandCount: Int { state.read(\.commandCount) }

    /// Takes the card over, and returns the name that `insert` knows it by.
    @discardableResult
    package func add(_ card: VirtualCard, named name: String? = nil) -> String {
        state.withLock { state in
            let name = name ?? "card-\(state.cards.count + 1)"
            state.cards[name] = card
            return name
        }
    }

    /// Replaces the card that is present. Returns false if no card has this name.
    @discardableResult
    package func insert(_ name: String) -> Bool {
        state.withLock { state in
            guard let card = state.cards[name] else { return false }
            if state.present !== card { state.present(card) }
            return true
        }
    }

    package func remove() { state.withLock { $0.present(nil) } }
    package func schedule(_ fault: Fault) { state.withLock { $0.fault = fault } }
    package func setLatency(_ latency: Duration) { state.withLock { $0.latency = latency } }

    package func observe(_ observer: @escaping @Sendable (ReaderSnapshot) -> Void) {
        state.withLock { state in
            state.observer = observer
            state.publish()
        }
    }

    /// Every change reaches the observer as it happens, so it is never behind.
    package func refresh() {}

    package func setWatched(_ isWatched: Bool) {}

    package func hasLeft(_ card: Reader.Card, reader: String) -> Bool { state.read { $0.insertion != card.insertion } }

    package func connect(to reader: String) throws(ReaderError) -> any CardConnection {
        guard let insertion = state.read({ $0.present == nil ? nil : $0.insertion }) else { throw Self.noCard }
        return Connection(reader: self, insertion: insertion)
    }

    package func connectDirectly(to reader: String) -> any ReaderConnection { Connection(reader: self, insertion: 0) }

    private func transmit(_ command: [UInt8], insertion: Int) throws(ReaderError) -> [UInt8] {
        let latency = state.read(\.latency)
        if latency > .zero { state.wait(until: .now + latency) { $0.insertion != insertion } }

        return try state.withLock { state throws(ReaderError) in
            let card = try state.card(of: insertion)
            guard let fault = state.fault, fault.answersLeft == 0 else {
                state.fault?.answersLeft -= 1
                state.commandCount += 1
                return card.answer(command)
            }
            if fault.reach != .undelivered {
                state.commandCount += 1
                _ = card.answer(command, tearing: fault.reach == .torn)
            }
            state.fault = nil
            if !fault.cardStays { state.present(nil) }
            throw .noAnswer("The exchange failed, as sim.fault asked.")
        }
    }
}
