/// What a `MACKeyStore` remembers of one card.
public struct CardRecord: Equatable, Sendable {
    /// What is known about whether a key is the card's.
    public enum Trust: String, Sendable {
        /// A host gave it, and no card has seen it.
        case untested
        /// It fitted the card's hashes at activation, and no MAC has been answered yet.
        case activated
        /// The card has accepted a MAC under it.
        case accepted
        /// Suspended until a host gives it again.
        case rejected
        /// A torn activation has left the card with zeros in its place.
        case zeroed
    }

    /// What is known of the stored key.
    public struct Key: Equatable, Sendable {
        /// A hash that tells the key from others.
        public let id: [UInt8]
        /// Whether it is the card's.
        public var trust: Trust

        /// For a store that reads a record back.
        public init(id: [UInt8], trust: Trust) {
            self.id = id
            self.trust = trust
        }

        /// Whether it is known to come from the card's activation data.
        var isKnownToFit: Bool { trust != .untested && trust != .rejected }
    }

    /// Nil if no key is stored.
    public var key: Key?
    /// MACs that the card may have counted against its 20 since it last accepted one.
    public var unprovenMACs: Int

    /// Whether an activation was sent, and has not been seen to leave the card with its proper key.
    public var mayBeTorn: Bool

    /// By default, the record of a card that has none.
    public init(key: Key? = nil, unprovenMACs: Int = 0, mayBeTorn: Bool = false) {
        self.key = key
        self.unprovenMACs = unprovenMACs
        self.mayBeTorn = mayBeTorn
    }
}
