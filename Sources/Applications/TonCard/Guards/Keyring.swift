import Posix
import SmartCard
import Store

/// The MAC keys of a home's cards, and the rules that keep a wrong one from blocking a card.
package final class Keyring: Sendable {
    /// A quarter of what blocks a card, which leaves room for other hosts' mistakes.
    static let mostUnprovenMACs = 5

    let store: CardRecords
    private let current = Monitor<SerialNumber?>(nil)

    package init(in home: Home) { store = CardRecords(in: home) }

    /// What is wrong with its files, and the remedy.
    package var problem: String? { store.problem }

    /// The card that was last used or selected. The card API has this notion; no key is ever chosen by it.
    package var currentSerialNumber: SerialNumber? { current.read { $0 } }

    package func hasKey(for serial: SerialNumber) throws -> Bool { try store.record(for: serial).key != nil }

    package func serialNumbers() throws -> [SerialNumber] { try store.serialNumbers().filter(hasKey) }

    package func select(_ serial: SerialNumber) throws {
        guard try hasKey(for: serial) else { throw TonError.noKey(for: serial) }
        makeCurrent(serial)
    }

    package func create(
        _ key: MACKey, for serial: SerialNumber, forcing forced: Set<Guard>, requester: (any Requester)?
    ) throws {
        try put(CardRecord.Key(key, trust: .untested), for: serial, forcing: forced, requester: requester)
    }

    /// The count of unproven MACs stays, since the card's own count does.
    package func deleteKey(for serial: SerialNumber, requester: any Requester) throws {
        guard try hasKey(for: serial) else { throw TonError.noKey(for: serial) }
        try store.update(serial, for: requester) { $0.key = nil }
        current.withLock { if $0 == serial { $0 = nil } }
    }

    /// Stores the key of a card that is known to have it, unless the home has one for that card.
    package func adopt(_ key: MACKey, for serial: SerialNumber) throws {
        guard try !hasKey(for: serial) else { return }
        try store.update(serial) { $0.key = $0.key ?? CardRecord.Key(key, trust: .accepted) }
    }

    func put(
        _ new: CardRecord.Key, for serial: SerialNumber, forcing forced: Set<Guard>, requester: (any Requester)?
    ) throws {
        try store.update(serial, for: requester) { record in
            if let old = record.key, old.isKnownToFit {
                if old.secret != new.secret {
                    try Guard.replaceKey.refuse(unlessIn: forced)
                } else if new.trust == .untested {
                    return
                }
            }
            record.key = new
        }
        makeCurrent(serial)
    }

    func makeCurrent(_ serial: SerialNumber) { current.withLock { $0 = serial } }

    // MARK: Counting MACs

    /// Counts a MAC before it is sent, since its answer may never come.
    func count(for serial: SerialNumber, forcing forced: Set<Guard>, requester: (any Requester)?) throws {
        try store.update(serial, for: requester) { record in
            if record.unprovenMACs >= Self.mostUnprovenMACs { try Guard.macFailures.refuse(unlessIn: forced) }
            record.unprovenMACs += 1
        }
    }

    /// Books the card's verdict on a MAC. `key` is the one that made it, with the trust that it earns if accepted.
    func book(
        _ verdict: StatusWord.MACVerdict, on key: CardRecord.Key, for serial: SerialNumber, wasCounted: Bool
    ) throws {
        guard verdict == .rejected || (wasCounted && verdict != .unknown) else { return }
        try store.update(serial) { record in
            // The key may be one that is only being checked, or another worker may have replaced it meanwhile.
            let isStillStored = record.key?.secret == key.secret
            switch verdict {
            case .accepted:
                record.unprovenMACs = 0
                record.mayBeTorn = key.trust == .zeroed
                if isStillStored { record.key = key }
            case .rejected:
                if !wasCounted { record.unprovenMACs += 1 }
                if key.trust == .zeroed { record.mayBeTorn = false }
                // The hashes proved an activation's key right, so only a tear can explain its rejection.
                let isTorn = record.mayBeTorn && record.key?.trust == .activated
                if isStillStored { record.key?.trust = isTorn ? .zeroed : .rejected }
            case .unchecked, .unknown:
                record.unprovenMACs = max(0, record.unprovenMACs - 1)
            }
        }
    }
}
