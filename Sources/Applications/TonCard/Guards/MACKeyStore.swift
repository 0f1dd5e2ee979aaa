import SmartCard

/// Where the cards' MAC keys are kept, with the counts that stop a wrong key from blocking its card.
public protocol MACKeyStore {
    /// An empty record for a card that has none. It holds no secret, so this need unlock nothing.
    func record(for card: SerialNumber) throws -> CardRecord

    /// Nil if the card's record has no key.
    func key(for card: SerialNumber) throws -> MACKey?

    /// Changes a record, atomically and durably. If `change` throws, nothing is changed.
    ///
    /// `key`, if given, takes the place of the stored one. A record that is left without its `key` loses the stored one.
    func update(_ card: SerialNumber, storing key: MACKey?, _ change: (inout CardRecord) throws -> Void) throws

    /// Throws unless a key could be stored now. An activation asks before it changes a card.
    func checkWritable() throws
}

extension MACKeyStore {
    /// Stores the key of a card that is active already. It counts as untested until the card has accepted a MAC.
    ///
    /// A key that is known to be the card's is replaced by another only if `.replaceKey` is forced.
    public func add(_ key: MACKey, for card: SerialNumber, forcing forced: Set<Guard> = []) throws {
        try MACKeyGuard(self).put(key, trust: .untested, for: card, forcing: forced)
    }
}
