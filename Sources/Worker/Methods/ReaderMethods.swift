import JSONRPC
import SmartCard

/// `reader.*`.
enum ReaderMethods {
    static func methods(_ readers: Readers) -> [Method] {
        let entry = Shape<Reader>.object(
            Field("name", .readerName, nil, \.name),
            Field("cardPresent", .boolean(example: true)) { $0.card != nil },
            .optional("atr", .atr, "The card's answer to reset.", \.card?.atr),
            .optional("simulated", .boolean(example: true), "True for a virtual card; absent for any other.") {
                $0.card?.atr == .simulated ? true : nil
            }
        ).titled("Reader")
        return [
            Method(
                "reader.list", "Lists the readers, and the card on each. It sends nothing to a card.",
                returns: .object(Field("readers", entry.list) { $0 }), errors: [.noService, .accessDenied]
            ) {
                readers.system.refresh()
                return try readers.events.snapshot.mapError { RPCError(mapping: $0).withOutcome() }.get()
            },
            Method(
                Declaration(
                    "reader.subscribe", "Starts reader and card notifications, with the present state. Needs no pcscd.",
                    returns: .nothing),
                .deferred { _, call in
                    readers.system.refresh()
                    readers.events.subscribe(call)
                }),
            Method("reader.unsubscribe", "Stops reader and card notifications.", returns: .nothing) {
                readers.events.unsubscribe()
            },
        ]
    }
}
