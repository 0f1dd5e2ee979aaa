import Posix

/// MAC keys that end with the process. So does the count of MACs that a card has rejected, so keep real cards' elsewhere.
public final class MemoryKeyStore: MACKeyStore, Sendable {
    private let cards = Monitor<[SerialNumber: (record: CardRecord, key: MACKey?)]>([:])

    /// An empty store.
    public init() {}

    /// The record, or an empty one.
    public func record(for card: SerialNumber) -> CardRecord { cards.read { $0[card]?.record } ?? CardRecord() }

    /// The key, if there is one.
    public func key(for card: SerialNumber) -> MACKey? { cards.read { $0[card]?.key } }

    /// Changes a record, and perhaps its key.
    public func update(_ card: SerialNumber, storing key: MACKey?, _ change: (inout CardRecord) throws -> Void) throws {
        try cards.withLock { cards in
            var record = cards[card]?.record ?? CardRecord()
            try change(&record)
            cards[card] = (record, record.key == nil ? nil : key ?? cards[card]?.key)
        }
    }

    /// It always is.
    public func checkWritable() {}
}
