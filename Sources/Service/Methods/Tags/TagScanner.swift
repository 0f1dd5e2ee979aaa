import Desk
import JSONRPC
import NFCTag
import SmartCard

/// `tag.scanned`.
struct TagScanner: CardScanner {
    enum Depth: String, CaseIterable {
        case uid, ndef
    }

    struct Scan {
        let reader: String
        let uid: [UInt8]
        var records: [Record]?
        var error: RPCError?
    }

    static let scanned = NotificationType<Scan>(
        "tag.scanned", "A contactless card has been tapped. Sent to those who subscribe with read.",
        Field("reader", .readerName, nil, \.reader),
        Field("uid", .uid, nil, \.uid),
        .optional("records", Shape.record.list, #"With read: "ndef", if it is formatted for NDEF."#, \.records),
        .optional(
            "error",
            .scanFailure,
            "Why its records could not be read.", inExample: false, \.error))

    let depth: Depth
    var readsContactCards: Bool { false }

    func scan(_ tap: Tap, news: (@escaping @Sendable (RPCError?) -> Notification) -> Void) throws {
        var scan = Scan(reader: tap.reader, uid: try tap.tagSession.identify())
        func publish() {
            news { [scan] error in
                Self.scanned(Scan(reader: scan.reader, uid: scan.uid, records: scan.records, error: error))
            }
        }
        publish()
        guard depth == .ndef else { return }
        do {
            scan.records = try tap.openTag().read().message.map(Record.decode)
            publish()
        } catch WrongCard.foreign {
            // A badge or a bank card has a UID and no NDEF, which is no failure.
        }
    }
}
