/// What one operation notes of its progress on one card, so that it can go on after a removal.
///
/// The connection starts new notes for each operation, and whenever the card in hand may be another one.
package final class PerCard {
    private var notes: [AnyObject] = []

    /// The note of this type, which `start` makes on first use.
    package func note<Note: AnyObject>(_ start: () -> Note) -> Note {
        for case let known as Note in notes { return known }
        let note = start()
        notes.append(note)
        return note
    }
}
