import JSONRPC
import Posix
import SmartCard

/// What a subscriber wants read from each card that comes.
package protocol CardScanner: Sendable {
    var readsContactCards: Bool { get }

    /// Reads the card. It hands `news` a way to make its notification as soon as it has anything to tell. The latest of
    /// those is sent when the scan ends, with the error if it failed.
    func scan(_ tap: Tap, news: (@escaping @Sendable (RPCError?) -> Notification) -> Void) throws
}

/// One subscription's scanning. A scan waits for its turn at the reader, and never for a card.
final class Scans: Sendable {
    /// A note on each insertion that has been scanned. Two quick taps would otherwise both find the second card.
    private struct Mark {
        weak var scans: Scans?
    }

    private let scanner: any CardScanner
    private let desk: Desk
    private let sink: any MessageSink
    private let isWanted = Monitor(true)

    init(by scanner: any CardScanner, at desk: Desk, sink: any MessageSink) {
        self.scanner = scanner
        self.desk = desk
        self.sink = sink
    }

    func scan(_ card: Reader.Card, on reader: String) {
        guard card.atr.isContactless || scanner.readsContactCards else { return }
        let news = Monitor<(@Sendable (RPCError?) -> Notification)?>(nil)
        func scan(_ tap: Tap) throws {
            let insertion = tap.connection.insertion
            guard isWanted.read({ $0 }), insertion[Mark.self]?.scans !== self else { return }
            try scanner.scan(tap) { latest in news.withLock { $0 = latest } }
            insertion[Mark.self] = Mark(scans: self)
        }
        _ = try? desk.run(onCardIn: reader, scan) { [self] outcome in
            guard let news = news.read({ $0 }) else { return }
            let error: RPCError? = if case .failure(let error) = outcome { error } else { nil }
            isWanted.read { if $0 { sink.notify(news(error)) } }
        }
    }

    func stop() {
        isWanted.withLock { $0 = false }
    }
}
