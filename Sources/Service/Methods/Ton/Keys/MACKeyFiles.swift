import JSONRPC
import Keyring
import Posix
import SmartCard
import Store
import TonCard

/// The files of a home's TON cards. Several workers may share them. Nothing here needs the keyring.
final class MACKeyFiles: Sendable {
    /// The card API's codes for a key store that fails.
    private enum Access: String {
        case list = "60002"
        case query = "60003"
        case save = "60004"
    }

    struct Listing {
        var serialNumbers: [SerialNumber] = []
        var damaged: [(serialNumber: SerialNumber, message: String)] = []
    }

    private let store: RecordStore<StoredCard>
    private let current = Monitor<SerialNumber?>(nil)

    init(in home: Home) { store = RecordStore("ton", in: home) }

    /// What is wrong with its files, and the remedy.
    var problem: String? { store.problem { SerialNumber($0) != nil } }

    /// The card that was last used or selected. The card API has this notion; no key is ever chosen by it.
    var currentSerialNumber: SerialNumber? { current.read { $0 } }

    func makeCurrent(_ serial: SerialNumber) { current.withLock { $0 = serial } }

    /// An empty one for a card that has no file.
    func card(_ serial: SerialNumber) throws -> StoredCard {
        try access(.query) { try store.value(named: serial.description) } ?? StoredCard()
    }

    /// Those whose files can be read, in order.
    var readableCards: [(serial: SerialNumber, card: StoredCard)] {
        ((try? cardsWithFiles()) ?? []).compactMap { serial in (try? card(serial)).map { (serial, $0) } }
    }

    func hasKey(for serial: SerialNumber) throws -> Bool { try card(serial).secret != nil }

    /// The cards that have a key, in order, and those whose file cannot be read.
    func listing() throws -> Listing {
        var listing = Listing()
        for serial in try cardsWithFiles() {
            do { if try hasKey(for: serial) { listing.serialNumbers.append(serial) } } catch {
                listing.damaged.append((serial, RPCError(mapping: error).message))
            }
        }
        return listing
    }

    func select(_ serial: SerialNumber) throws {
        guard try hasKey(for: serial) else { throw CardError.noMACKey(for: serial) }
        makeCurrent(serial)
    }

    /// The count of unproven MACs stays, since the card's own count does.
    func deleteKey(for serial: SerialNumber, requester: any Requester) throws {
        guard try hasKey(for: serial) else { throw CardError.noMACKey(for: serial) }
        try update(serial, for: requester) { $0.record.key = nil }
        current.withLock { if $0 == serial { $0 = nil } }
    }

    /// If `change` throws, the file stays as it was.
    func update(_ serial: SerialNumber, for requester: (any Requester)?, _ change: (inout StoredCard) throws -> Void)
        throws
    {
        try access(.save) {
            try store.update(serial.description, for: requester) { stored in
                var card = stored ?? StoredCard()
                try change(&card)
                if card.record.key == nil { card.secret = nil }
                stored = card == StoredCard() ? nil : card
            }
        }
    }

    func checkWritable() throws { try access(.save, store.checkWritable) }

    private func cardsWithFiles() throws -> [SerialNumber] {
        try access(.list, store.names).compactMap { SerialNumber($0) }
    }

    private func access<Value>(_ access: Access, _ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch StoreError.inaccessible(let message) {
            throw CardError(.storage, message, code: access.rawValue)
        }
    }
}
