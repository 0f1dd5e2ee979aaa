import SmartCard

/// The rules that keep a wrong MAC key from blocking a card.
package struct MACKeyGuard {
    /// A quarter of what blocks a card, which leaves room for other hosts' mistakes.
    static let maxUnprovenMACs = 5

    let store: any MACKeyStore
    /// The same store, for what a card has done. That is written even after a cancel.
    let verdictStore: any MACKeyStore

    package init(_ store: any MACKeyStore, verdictStore: (any MACKeyStore)? = nil) {
        self.store = store
        self.verdictStore = verdictStore ?? store
    }

    /// The same key is stored anew, so that one which lay in clear, or whose wrapping key is gone, is sealed.
    func put(_ key: MACKey, trust: CardRecord.Trust, for serial: SerialNumber, forcing forced: Set<Guard>) throws {
        let new = CardRecord.Key(id: try key.id, trust: trust)
        try store.update(serial, storing: key) { record in
            if let old = record.key, old.isKnownToFit {
                if old.id != new.id {
                    try Guard.replaceKey.refuse(
                        unlessIn: forced,
                        because:
                            "The stored MAC key is known to be this card's, and the new one differs. Check the serial number."
                    )
                } else if new.trust == .untested {
                    return
                }
            }
            record.key = new
        }
    }

    /// Notes whether an activation is under way.
    func noteActivation(of serial: SerialNumber, hasEnded: Bool) throws {
        try (hasEnded ? verdictStore : store).update(serial, storing: nil) { $0.mayBeTorn = !hasEnded }
    }

    // MARK: Counting MACs

    /// Counts a MAC before it is sent, since its answer may never come.
    func count(for serial: SerialNumber, forcing forced: Set<Guard>) throws {
        try store.update(serial, storing: nil) { record in
            if record.unprovenMACs >= Self.maxUnprovenMACs {
                try Guard.macFailures.refuse(
                    unlessIn: forced,
                    because:
                        "\(Self.maxUnprovenMACs) MACs for this card were rejected or went unanswered, and 20 block it for good. "
                        + "Check the password and the common secret.")
            }
            record.unprovenMACs += 1
        }
    }

    /// Books the card's verdict on a MAC. `key` is the one that made it, with the trust that it earns if accepted.
    func book(
        _ verdict: StatusWord.MACVerdict, on key: CardRecord.Key, for serial: SerialNumber, wasCounted: Bool
    ) throws {
        guard verdict == .rejected || (wasCounted && verdict != .unknown) else { return }
        try verdictStore.update(serial, storing: nil) { record in
            // The key may be one that is only being checked, or another worker may have replaced it meanwhile.
            let isStillStored = record.key?.id == key.id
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
