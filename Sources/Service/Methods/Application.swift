import JSONRPC
import SmartCard

/// All that a kind of card adds to the worker. Its methods, its steps in chains and `card.identify` follow from this.
final class CardApplication {
    /// The prefix of its methods' names, and its `kind` in `card.identify`.
    let kind: String
    /// Recognises the card, by harmless commands.
    let isPresent: (any Tap) throws -> Bool
    private let makeOperations: () -> [Operation]

    /// Built for the first request that needs them, on the server's thread.
    private(set) lazy var operations = makeOperations()

    init(_ kind: String, isPresent: @escaping (any Tap) throws -> Bool, operations: @escaping () -> [Operation]) {
        self.kind = kind
        self.isPresent = isPresent
        makeOperations = operations
    }
}

extension Router {
    /// Adds every method that has to do with readers and cards.
    func add(_ applications: [CardApplication], servedBy readers: Readers) {
        let cards = CardMethods(readers: readers, applications: applications)
        add("reader.") { ReaderMethods.methods(readers) }
        add("card.") { cards.methods }
        add("chain.") {
            [ChainRun.method(at: readers.desk, operations: cards.operations + applications.flatMap(\.operations))]
        }
        for application in applications {
            add(application.kind + ".") { application.operations.map { $0.method(at: readers.desk) } }
        }
    }
}
