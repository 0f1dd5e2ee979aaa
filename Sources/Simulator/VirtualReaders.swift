import Posix
import SmartCard
import Store

/// In-process readers, with the cards that can be put on them and the faults that a hand can cause.
package final class VirtualReaders: ReaderSystem {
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

    private struct Slot {
        let name: String
        var card: VirtualCard?
        /// It changes whenever `card` does, and no two slots ever have the same.
        var insertion = 0
        var fault: Fault?
        /// Whether the next wait for a touch gets one, once the hand has decided.
        var touch: Bool?
    }

    private struct State {
        var cards: [String: VirtualCard] = [:]
        var slots = [Slot(name: Reader.simulatedName)]
        var insertions = 0
        var latency = Duration.zero
        var commandCount = 0
        var observer: (@Sendable (ReaderSnapshot) -> Void)?

        /// Nil names the first.
        func slot(named reader: String?) -> Int? { slots.firstIndex { $0.name == reader ?? $0.name } }

        func slot(of insertion: Int) -> (index: Int, card: VirtualCard)? {
            slots.firstIndex { $0.insertion == insertion }.flatMap { index in slots[index].card.map { (index, $0) } }
        }

        mutating func put(_ card: VirtualCard?, in slot: Int) {
            slots[slot].card?.losePower()
            slots[slot].card?.letGo()
            insertions += 1
            slots[slot].card = card
            slots[slot].touch = nil
            slots[slot].insertion = insertions
            publish()
        }

        func publish() {
            let readers = slots.map { slot in
                Reader(
                    name: slot.name,
                    occupant: slot.card.map { .init(atr: $0.atr, insertion: slot.insertion, isOnVirtualReader: true) })
            }
            observer?(.success(readers))
        }
    }

    package static let limit = 64
    private static let noCard = ReaderError.noAnswer("There is no card.")

    private let state = Monitor(State())
    private let folder: CardFolder?

    /// There is one reader at first. Without a `folder`, the cards end with this object.
    package init(keepingCardsIn folder: CardFolder? = nil) { self.folder = folder }

    /// How many commands have reached any card.
    package var commandCount: Int { state.read(\.commandCount) }

    package var hasFolder: Bool { folder != nil }

    package var names: [String] { state.read { $0.slots.map(\.name) } }

    // MARK: The hand

    /// Takes the card over, and returns the name that `insert` knows it by.
    package func add(_ card: VirtualCard) throws -> String {
        if let folder { return try folder.add(card) }
        let name = "card-\(state.read(\.cards.count) + 1)"
        add(card, named: name)
        return name
    }

    package func add(_ card: VirtualCard, named name: String) { state.withLock { $0.cards[name] = card } }

    /// Replaces the reader's card, and takes this one off any other. Returns false if no card has this name.
    @discardableResult
    package func insert(_ name: String, on reader: String? = nil) throws -> Bool {
        if state.read({ $0.cards[name] == nil }), let stored = try folder?.card(named: name) {
            add(stored, named: name)
        }
        return state.withLock { state in
            guard let card = state.cards[name] else { return false }
            guard let slot = state.slot(named: reader), state.slots[slot].card !== card else { return true }
            if let other = state.slots.firstIndex(where: { $0.card === card }) { state.put(nil, in: other) }
            state.put(card, in: slot)
            return true
        }
    }

    package func remove(from reader: String? = nil) { change(reader) { $0.put(nil, in: $1) } }

    package func schedule(_ fault: Fault, on reader: String? = nil) { change(reader) { $0.slots[$1].fault = fault } }

    /// Ends the card's wait for a touch, or its next one: a host hears of the wait before the card has the command.
    package func touch(isGiven: Bool, on reader: String? = nil) { change(reader) { $0.slots[$1].touch = isGiven } }

    package func setLatency(_ latency: Duration) { state.withLock { $0.latency = latency } }

    /// The name must be new.
    package func plugIn(_ name: String) {
        state.withLock { state in
            state.slots.append(Slot(name: name))
            state.publish()
        }
    }

    package func unplug(_ name: String) {
        change(name) { state, slot in
            let card = state.slots.remove(at: slot).card
            card?.losePower()
            card?.letGo()
            state.publish()
        }
    }

    private func change(_ reader: String?, _ body: (inout State, _ slot: Int) -> Void) {
        state.withLock { state in if let slot = state.slot(named: reader) { body(&state, slot) } }
    }

    // MARK: ReaderSystem

    package func observe(_ observer: @escaping @Sendable (ReaderSnapshot) -> Void) {
        state.withLock { state in
            state.observer = observer
            state.publish()
        }
    }

    /// Every change reaches the observer as it happens, so it is never behind.
    package func refresh() {}

    package func setWatched(_ isWatched: Bool) {}

    package func hasLeft(_ card: Reader.Card, reader: String) -> Bool {
        state.read { $0.slot(of: card.insertion) == nil }
    }

    package func connect(to reader: String) throws(ReaderError) -> any CardHandle {
        let insertion = state.read { $0.slots.first { $0.name == reader && $0.card != nil }?.insertion }
        guard let insertion else { throw Self.noCard }
        return VirtualConnection(readers: self, insertion: insertion)
    }

    package func connectDirectly(to reader: String) -> any ReaderConnection {
        VirtualConnection(readers: self, insertion: -1)
    }

    // MARK: A connection's card

    /// Runs `body` on the card of this insertion, if that is still there.
    @discardableResult
    func withCard<Value: Sendable>(_ insertion: Int, _ body: (VirtualCard) throws -> Value) throws(ReaderError) -> Value
    {
        try withSlot(insertion) { _, _, card in try body(card) }
    }

    func transmit(_ command: [UInt8], insertion: Int) throws(ReaderError) -> [UInt8] {
        let latency = state.read(\.latency)
        if latency > .zero { state.wait(until: .now + latency) { $0.slot(of: insertion) == nil } }
        let answer = try deliver(command, insertion: insertion)
        guard answer.isEmpty else { return answer }
        state.wait(until: .now + SecurityKeyChip.touchTimeout) { state in
            state.slot(of: insertion).map { state.slots[$0.index].touch != nil } ?? true
        }
        return try withSlot(insertion) { state, slot, card in
            try card.endTouchWait(isTouched: state.slots[slot].touch.take() ?? false)
        }
    }

    /// The answer is empty while the card waits for a touch.
    private func deliver(_ command: [UInt8], insertion: Int) throws(ReaderError) -> [UInt8] {
        try withSlot(insertion) { state, slot, card in
            guard let fault = state.slots[slot].fault, fault.answersLeft == 0 else {
                state.slots[slot].fault?.answersLeft -= 1
                state.commandCount += 1
                return try card.answerDurably(command)
            }
            state.slots[slot].fault = nil
            if fault.reach != .undelivered {
                state.commandCount += 1
                _ = try card.answerDurably(command, tearing: fault.reach == .torn)
            }
            if !fault.cardStays { state.put(nil, in: slot) }
            throw ReaderError.noAnswer("The exchange failed, as sim.fault asked.")
        }
    }

    private func withSlot<Value: Sendable>(
        _ insertion: Int, _ body: (inout State, _ slot: Int, VirtualCard) throws -> Value
    ) throws(ReaderError) -> Value {
        do {
            return try state.withLock { state in
                guard let (slot, card) = state.slot(of: insertion) else { throw Self.noCard }
                return try body(&state, slot, card)
            }
        } catch {
            throw error as? ReaderError ?? .cardFile((error as? StoreError)?.message ?? "\(error).")
        }
    }
}
