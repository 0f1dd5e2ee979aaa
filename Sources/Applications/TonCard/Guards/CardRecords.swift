import Store

/// The records of a home's cards. Several workers may share them.
struct CardRecords: Sendable {
    /// The card API's codes for a key store that fails.
    private enum Access: String {
        case list = "60002"
        case query = "60003"
        case save = "60004"
    }

    private let shelf: Shelf<CardRecord>

    init(in home: Home) { shelf = Shelf("ton", in: home) }

    var problem: String? { shelf.problem { SerialNumber($0) != nil } }

    /// An empty record for a card that has none.
    func record(for serial: SerialNumber) throws -> CardRecord {
        try access(.query) { try shelf.value(named: serial.description) } ?? CardRecord()
    }

    /// If `change` throws, the record stays as it was.
    func update(
        _ serial: SerialNumber, for requester: (any Requester)? = nil, _ change: (inout CardRecord) throws -> Void
    ) throws {
        try access(.save) {
            try shelf.update(serial.description, for: requester) { stored in
                var record = stored ?? CardRecord()
                try change(&record)
                stored = record == CardRecord() ? nil : record
            }
        }
    }

    /// The cards that have a record, in order.
    func serialNumbers() throws -> [SerialNumber] { try access(.list, shelf.names).compactMap { SerialNumber($0) } }

    /// Throws unless a record could be stored now.
    func checkWritable() throws { try access(.save, shelf.checkWritable) }

    private func access<Value>(_ access: Access, _ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch StoreError.inaccessible(let message) {
            throw TonError(.storage, message, code: access.rawValue)
        }
    }
}
