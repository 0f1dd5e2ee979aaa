import Bytes
import Posix
import SmartCard

/// The worker's one connection to the card on a reader. That reader's thread owns it, so it may block.
///
/// Having just one is what rules out connecting inside our own transaction, which deadlocks pcscd.
final class CardPort {
    let reader: String
    private let system: any ReaderSystem
    private let isTracing: Bool
    private var connection: (any CardConnection)?
    private var isInTransaction = false
    private var notes: (card: Reader.Card, presentation: Presentation)?

    init(reader: String, system: any ReaderSystem, isTracing: Bool) {
        self.reader = reader
        self.system = system
        self.isTracing = isTracing
    }

    /// What is remembered of this card. The notes on the card before it are dropped.
    func presentation(of card: Reader.Card) -> Presentation {
        if let notes, notes.card == card { return notes.presentation }
        let presentation = Presentation()
        notes = (card, presentation)
        return presentation
    }

    /// Drops the notes on a card that has left, which may hold PINs that it rejected.
    func forgetCard() { notes = nil }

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

    func transmit(_ command: Transmission) throws(ReaderError) -> [UInt8] {
        guard let connection else { throw .cardRemoved }
        guard isTracing else { return try connection.transmit(command.bytes) }
        let start = Instant.now
        let answer = Result { () throws(ReaderError) in try connection.transmit(command.bytes) }
        let result = (try? Response(parsing: answer.get())).map { "\($0.status) in=\($0.data.count)" } ?? "no answer"
        Log.write(
            "apdu \(command.name) \(command.bytes.prefix(4).hex) out=\(command.bytes.count) -> \(result) "
                + "\((.now - start).microseconds)us")
        return try answer.get()
    }

    func reset() throws(ReaderError) {
        guard let connection else { throw .cardRemoved }
        try connection.reset()
    }

    func loosen(to level: Grip.Level) {
        if level < .transaction, isInTransaction {
            connection?.endTransaction()
            isInTransaction = false
        }
        if level == .none { connection = nil }
    }
}
