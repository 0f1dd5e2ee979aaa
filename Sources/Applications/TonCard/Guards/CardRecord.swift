/// What a `MACKeyStore` remembers of one card.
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
        /// The key's `MACKey.id`.
        package let id: [UInt8]
        package var trust: Trust

        package init(id: [UInt8], trust: Trust) {
            self.id = id
            self.trust = trust
        }

        /// Whether it is known to come from the card's activation data.
        var isKnownToFit: Bool { trust != .untested && trust != .rejected }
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
