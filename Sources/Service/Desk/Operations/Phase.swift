import JSON

/// What is left of an operation once its params are checked. Each phase returns the next, and any may be left out.
package enum Phase {
    /// Gets ready on a host thread: disk, scrypt, trust files, asking for a PIN.
    ///
    /// A chain prepares its steps ahead of their turn, so no step may depend on what this does to another.
    case prepare(on: HostQueue, (RequestContext) throws -> Phase)

    /// Talks to the card, on its reader's thread and in one transaction. After a removal it runs again from its start.
    case tap((Tap) throws -> Phase)

    /// Works on a host thread once the card is let go: decrypting, verifying, storing. Without a card, this is the work.
    case finish(on: HostQueue, (RequestContext) throws -> Phase)

    case done(JSON)
}

/// A thread for work that needs no card. It serves in order, and holds up no other.
///
/// It is an object, which keeps every phase and every queued request small.
package final class HostQueue: Hashable, Sendable {
    /// For look-ups and small changes in the home. A request for a card waits for those that were sent before it.
    package static let quick = HostQueue("quick")
    /// Where a person is waited for, on behalf of a request for a card.
    package static let questions = HostQueue("questions")

    /// Runs the work of every queue, for the requests that overtake.
    static let overtaking = HostQueue("overtaking")

    private let name: String

    package init(_ name: String) { self.name = name }

    package static func == (left: HostQueue, right: HostQueue) -> Bool { left.name == right.name }

    package func hash(into hasher: inout Hasher) { hasher.combine(name) }
}

/// Where a phase runs.
enum Place: Equatable, Sendable {
    case host(HostQueue)
    case card
}

extension Phase {
    /// Nil if nothing is left to run.
    var place: Place? {
        switch self {
        case .prepare(let queue, _), .finish(let queue, _): .host(queue)
        case .tap: .card
        case .done: nil
        }
    }
}
