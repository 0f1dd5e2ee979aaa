import Posix

/// MAC keys that end with the process, as does the count of MACs that a card has rejected.
package final class MemoryKeyStore: MACKeyStore, Sendable {
    private let cards = Monitor<[SerialNumber: (record: CardRecord, key: MACKey?)]>([:])

    package init() {}

    package func record(for card: SerialNumber) -> CardRecord { cards.read { $0[card]?.record } ?? CardRecord() }

    package func key(for card: SerialNumber) -> MACKey? { cards.read { $0[card]?.key } }

    package func update(_ card: SerialNumber, storing key: MACKey?, _ change: (inout CardRecord) throws -> Void) throws
    {
        try cards.withLock { cards in
            var record = cards[card]?.record ?? CardRecord()
            try change(&record)
            cards[card] = (record, record.key == nil ? nil : key ?? cards[card]?.key)
        }
    }

    package func checkWritable() {}
}
