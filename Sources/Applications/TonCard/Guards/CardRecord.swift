/// What a home remembers of one card.
package struct CardRecord: Equatable, Sendable {
    /// What is known about whether a key is the card's.
    package enum Trust: String, Sendable {
        /// A host gave it, and no card has seen it.
        case untested
        /// It fitted the card's hashes at activation, and no MAC has been answered yet.
        case activated
        case accepted
        /// Suspended until a host gives it again.
        case rejected
        /// A torn activation has left the card with zeros in its place.
        case zeroed
    }

    package struct Key: Equatable, Sendable {
        package let secret: MACKey
        package var trust: Trust

        package init(_ secret: MACKey, trust: Trust) {
            self.secret = secret
            self.trust = trust
        }
    }

    package var key: Key?
    /// MACs that the card may have counted against its 20 since it last accepted one.
    package var unprovenMACs: Int

    /// Whether an activation was sent, and has not been seen to leave the card with its proper key.
    package var mayBeTorn: Bool

    package init(key: Key? = nil, unprovenMACs: Int = 0, mayBeTorn: Bool = false) {
        self.key = key
        self.unprovenMACs = unprovenMACs
        self.mayBeTorn = mayBeTorn
    }
}

/// Whether a card may have fewer PIN tries than it started with.
package enum PINDoubt: Sendable {
    case none
    /// A PIN is about to be sent. This must outlast the process, and is not worth a wait for the disk.
    case inFlight
    /// A PIN was wrong or went unanswered.
    case lasting
}

/// Where records live. Several workers may share one store.
package protocol CardRecordStore: Sendable {
    /// An empty record for a card that has none.
    func record(for serial: SerialNumber) throws -> CardRecord

    /// Changes a record atomically and durably. If `change` throws, the record stays as it was.
    func update(_ serial: SerialNumber, _ change: (inout CardRecord) throws -> Void) throws

    /// The cards that have a record, in order.
    func serialNumbers() throws -> [SerialNumber]

    /// Throws unless a record could be stored now.
    func checkWritable() throws

    func hasPINDoubt(_ serial: SerialNumber) throws -> Bool
    func setPINDoubt(_ doubt: PINDoubt, for serial: SerialNumber) throws
}
