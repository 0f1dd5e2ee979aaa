import Desk
import JSONRPC
import Posix
import Simulator
import SmartCard

/// What `--simulate` puts in place of the machine's readers.
package struct Simulation: Sendable {
    static let defaultCard = "default"

    package let sample: SampleCard?
    private let readers: VirtualReaders

    /// Puts the sample card on the first reader. With a `folder`, it is the one that is stored there.
    package init(_ sample: SampleCard?, in folder: CardFolder? = nil) throws {
        self.sample = sample
        readers = VirtualReaders(keepingCardsIn: folder)
        guard let sample else { return }
        readers.add(try sample.card(in: folder), named: Self.defaultCard)
        try readers.insert(Self.defaultCard)
    }

    /// Readers of the caller's own, whose cards outlive the worker.
    package init(on readers: VirtualReaders) {
        sample = nil
        self.readers = readers
    }

    /// One reader without a card.
    package static var empty: Simulation { Simulation(on: VirtualReaders()) }

    package var system: any ReaderSystem { readers }

    /// `sim.*`.
    package func methods(for applications: [any Application.Type], seenBy observers: Readers) -> [Method] {
        let unstored = Monitor(0)
        return [CardCreation(for: applications).method(addingTo: readers, at: observers.desk, unstored: unstored)]
            + SimulatorMethods(readers: readers, unstored: unstored, resolve: observers.resolve).methods
    }
}
