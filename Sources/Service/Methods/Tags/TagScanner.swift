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

    static let param = Param(
        "read", ValueType<Depth>.anyCase.map { TagScanner(depth: $0) as any CardScanner },
        "Also send tag.scanned for each tap, with this much."
    ).optional

    static let scanned = NotificationType<Scan>(
        "tag.scanned", "A contactless card has been tapped. Sent to those who subscribe with read.",
        Field("reader", .readerName, nil, \.reader),
        Field("uid", .uid, nil, \.uid),
        .optional("records", Shape.record.list, #"With read: "ndef", if it is formatted for NDEF."#, \.records),
        .optional(
            "error",
            .object(
                Field("kind", .text(example: "corrupt"), nil, \RPCError.kind.name),
                Field("message", .text(example: ""), nil, \.message)),
            "Why its records could not be read.", inExample: false, \.error))

    let depth: Depth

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
