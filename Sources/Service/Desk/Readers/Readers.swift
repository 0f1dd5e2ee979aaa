import JSONRPC
import SmartCard

/// A reader system, and the three parts of the worker that follow it.
struct Readers: Sendable {
    let system: any ReaderSystem
    let desk: Desk
    let waits = CardWaits()
    let events: ReaderEvents

    init(system: any ReaderSystem, sink: any MessageSink, isTracing: Bool) {
        self.system = system
        desk = Desk(system: system, sink: sink, isTracing: isTracing)
        events = ReaderEvents(sink: sink)
        system.observe { [desk, waits, events] snapshot in
            // The desk comes first: a host that hears of a card may ask for it at once.
            desk.show(snapshot)
            events.show(snapshot)
            waits.show(snapshot)
        }
    }

    func list() throws(ReaderError) -> [Reader] {
        system.refresh()
        return try events.snapshot.get()
    }
}
