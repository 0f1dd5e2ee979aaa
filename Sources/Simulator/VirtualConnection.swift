import Posix
import SmartCard

/// A connection to one insertion of a virtual card, or to a virtual reader itself.
final class VirtualConnection: CardHandle {
    private let readers: VirtualReaders
    private let insertion: Int
    private var isInTransaction = false

    init(readers: VirtualReaders, insertion: Int) {
        self.readers = readers
        self.insertion = insertion
    }

    deinit { endTransaction() }

    var vendor: String? { "cardpipe" }
    var isT0: Bool { false }

    /// It answers the request for its features, of which it has none.
    func control(_ code: Int, _ data: [UInt8]) throws(ReaderError) -> [UInt8] {
        guard code == ReaderFeatures.requestCode else { throw .unsupported }
        return []
    }

    /// As pcscd does, it blocks while another worker has a transaction with the same card.
    func beginTransaction() throws(ReaderError) {
        while try !readers.withCard(insertion, { try $0.claim() }) { sleep(for: .milliseconds(1)) }
        isInTransaction = true
    }

    func endTransaction() {
        // A card that has left was let go then.
        if isInTransaction { try? readers.withCard(insertion) { $0.letGo() } }
        isInTransaction = false
    }

    func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8] {
        try readers.transmit(command, insertion: insertion)
    }

    func reset() throws(ReaderError) { try readers.withCard(insertion) { $0.reset() } }
}
