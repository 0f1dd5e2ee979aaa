import JSONRPC
import Posix

/// What a subscriber wants read from each card that comes.
package protocol CardScanner: Sendable {
    /// Reads the card, and sets the news as soon as it has any. That is sent when it ends, also with an error.
    func scan(_ card: Tap, news: (@escaping @Sendable (RPCError?) -> Notification) -> Void) throws
}

/// One subscription's scanning. A scan waits for its turn at the reader, and never for a card.
final class Scans: Sendable {
    /// Left with a card that has been scanned. Two quick taps would otherwise both find the second card.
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

    func scanCard(on reader: String) {
        let news = Monitor<(@Sendable (RPCError?) -> Notification)?>(nil)
        let phase = Phase.tap { [self] card in
            guard isWanted.read({ $0 }), card.insertion[Mark.self]?.scans !== self else { return .done([:]) }
            try scanner.scan(card) { latest in news.withLock { $0 = latest } }
            card.insertion[Mark.self] = Mark(scans: self)
            return .done([:])
        }
        let call = try? Call.local { [self] outcome in
            guard let news = news.read({ $0 }) else { return }
            let error: RPCError? = if case .failure(let error) = outcome { error } else { nil }
            isWanted.read { if $0 { sink.notify(news(error)) } }
        }
        if let call { desk.run(phase, on: reader, for: call) }
    }

    func stop() {
        isWanted.withLock { $0 = false }
    }
}
