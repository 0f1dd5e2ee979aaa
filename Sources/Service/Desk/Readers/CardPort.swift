import SmartCard

/// The worker's one connection to the card on a reader. Only that reader's thread touches it, so it may block.
///
/// Having just one is what rules out connecting inside our own transaction, which deadlocks pcscd.
final class CardPort: @unchecked Sendable {
    private let system: any ReaderSystem
    private let reader: String
    private var connection: (any CardConnection)?
    private var isInTransaction = false

    init(system: any ReaderSystem, reader: String) {
        self.system = system
        self.reader = reader
    }

    /// Connects if need be, and begins a transaction.
    func open() throws(ReaderError) {
        // A connection that was kept is useless if another program has reset the card since.
        if (try? connection?.beginTransaction()) == nil {
            connection = nil
            let fresh = try system.connect(to: reader)
            try fresh.beginTransaction()
            connection = fresh
        }
        isInTransaction = true
    }

    func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8] {
        guard let connection else { throw .cardRemoved }
        return try connection.transmit(command)
    }

    func loosen(to level: Grip.Level) {
        if level < .transaction, isInTransaction {
            connection?.endTransaction()
            isInTransaction = false
        }
        if level == .none { connection = nil }
    }
}
