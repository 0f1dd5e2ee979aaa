import Desk
import JSONRPC
import SmartCard

/// `reader.*`.
enum ReaderMethods {
    static func methods(_ readers: Readers, applications: [any Application.Type]) -> [Method] {
        let read = Param<any CardScanner>(
            "read",
            .choice(
                applications.flatMap { $0.scanners } + [("identify", CardIdentity.Scanner(applications: applications))]),
            "For each tap, also send tag.scanned with this much, or card.identified."
        ).optional
        let entry = Shape<Reader>.object(
            Field("name", .readerName, nil, \.name),
            Field("cardPresent", .boolean(example: true)) { $0.card != nil },
            .optional("atr", .atr, "The card's answer to reset.", \.card?.atr),
            .simulated { $0.card },
            .optional(
                "mute", .boolean(example: true), "True if something is there and does not answer.", inExample: false
            ) {
                $0.isMute ? true : nil
            }
        ).titled("Reader")
        return [
            Method(
                "reader.list", "Lists the readers, and the card on each. It sends nothing to a card.",
                returns: .object(Field("readers", entry.list) { $0 }), errors: [.noService, .accessDenied]
            ) { try readers.list() },
            Method(
                Declaration(
                    "reader.subscribe", "Starts reader and card notifications, with the present state. Needs no pcscd.",
                    params: infos(read), returns: .nothing),
                .deferred { arguments, call in
                    readers.subscribe(call, scanner: try read.value(in: arguments))
                }),
            Method("reader.unsubscribe", "Stops reader and card notifications.", returns: .nothing) {
                readers.unsubscribe()
            },
        ] + ReaderControlMethods(desk: readers.desk).methods
    }
}
