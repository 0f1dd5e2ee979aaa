/// One card's time on a reader, and what is remembered of the card for that long, across operations.
package final class Insertion {
    /// Whether the card may be part of its reader, as a modem's SIM is.
    let mayBeFixed: Bool
    /// What must be ended before the card is let go.
    package var logins = Logins()
    var t0Mapping = T0Mapping.untried
    private var notes: [ObjectIdentifier: Any] = [:]

    package init(mayBeFixed: Bool = false) { self.mayBeFixed = mayBeFixed }

    /// An application's own note, one for each type.
    package subscript<Note>(type: Note.Type) -> Note? {
        get { notes[ObjectIdentifier(type)] as? Note }
        set { notes[ObjectIdentifier(type)] = newValue }
    }
}
