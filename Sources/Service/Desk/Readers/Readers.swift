import JSON
import JSONRPC
import SmartCard

/// The readers, with the three parts of the worker that watch them: the desk, `card.wait` and subscriptions.
package struct Readers: Sendable {
    package let desk: Desk
    private let system: any ReaderSystem
    private let waits = CardWaits()
    private let events: ReaderEvents
    private let sink: any MessageSink
    private let defaultReader: String?

    package init(system: any ReaderSystem, sink: any MessageSink, settings: Desk.Settings) {
        self.system = system
        self.sink = sink
        defaultReader = settings.reader
        desk = Desk(system: system, sink: sink, settings: settings)
        events = ReaderEvents(sink: sink)
        system.observe { [desk, waits, events] snapshot in
            // The desk comes first: a host that hears of a card may ask for it at once.
            desk.show(snapshot)
            events.show(snapshot)
            waits.show(snapshot)
        }
    }

    package func list() throws(ReaderError) -> [Reader] {
        system.refresh()
        return try events.snapshot.get()
    }

    /// The names of the readers that hold a card now: all, or else the default one.
    package func withCards() throws(RPCError) -> [String] {
        let all: [Reader]
        do { all = try list() } catch { throw error.rpcError }
        let only = try resolve(nil)
        return all.filter { $0.card != nil && $0.name == only ?? $0.name }.map(\.name)
    }

    /// The full name of the reader that a request means. Nil if any will do.
    package func resolve(_ wanted: String?) throws(RPCError) -> String? {
        try events.snapshot.resolve(wanted ?? defaultReader)
    }

    package func subscribe(_ call: Call, scanner: (any CardScanner)?) {
        system.setWatched(true)
        system.refresh()
        events.subscribe(call, scans: scanner.map { Scans(by: $0, at: desk, sink: sink) })
    }

    package func unsubscribe() {
        system.setWatched(false)
        events.unsubscribe()
    }

    /// Answers `call` once a card has come or gone.
    package func wait(
        for event: CardEvent, _ options: WaitOptions, call: Call, encode: @escaping @Sendable (Reader) -> JSON
    ) throws(RPCError) {
        system.refresh()
        try waits.add(event, on: options.reader ?? defaultReader, timeout: options.timeout, for: call, encode: encode)
    }

    /// Cancels what waits for a person, now and from now on.
    package func stopPrompting() {
        desk.stopPrompting()
        waits.cancelAll(with: .unattended)
    }
}
