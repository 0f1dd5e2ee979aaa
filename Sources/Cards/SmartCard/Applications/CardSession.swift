/// A request's line to the card that is on the reader. It is all that card code knows of the worker.
package protocol CardConnection: CardChannel {
    var atr: ATR { get }

    /// What is remembered of this card, across requests, until it leaves the reader.
    var presentation: Insertion { get }

    /// False if the reader says that it takes only short APDUs, or has failed over an extended one.
    var carriesExtendedAPDUs: Bool { get }

    /// Says that the card is the one the request was waiting for.
    func confirmCard()

    func report(done: Int, total: Int, _ activity: String)

    /// Keeps the card powered for a while after the request, so that it keeps its volatile state. Nil stops that.
    func keepPowered(for duration: Duration?)

    /// Resets the card, which then forgets its selection, its secure session and any verified PIN.
    func reset() throws
}

/// One application's dealings with one card during one request. It outlives the card's removal.
package protocol CardSession: AnyObject {
    /// Whether it could tell its card from another.
    var canRecogniseCard: Bool { get }

    /// Starts afresh on a card that was just presented or reset, and throws `WrongCard` unless it is the session's own.
    func recogniseCard() throws

    /// Says that someone else has sent commands, which may have changed the selection or the card's state.
    func forgetSelection()
}

/// A card that a request cannot use.
package enum WrongCard: Error {
    /// It lacks the application.
    case foreign(expected: String, status: StatusWord)
    /// It has no applications at all.
    case storageTag
    /// It has the application, but the request is for another card.
    case another

    /// Throws unless a card has the `wanted` number. Programs print it with or without leading zeros, and in groups.
    package static func check(serialNumber: @autoclosure () throws -> String?, is wanted: String?) throws {
        func digits(_ number: String) -> Substring {
            number.uppercased().filter { !" -".contains($0) }.drop { $0 == "0" }
        }
        if let wanted, try serialNumber().map(digits) != digits(wanted) { throw another }
    }
}

/// Notes that applications keep on a card for as long as it stays on the reader, one for each type.
package final class Insertion {
    /// What must be ended before the worker lets go of the card.
    package var logins = Logins()
    private var notes: [ObjectIdentifier: Any] = [:]

    package init() {}

    package subscript<Note>(type: Note.Type) -> Note? {
        get { notes[ObjectIdentifier(type)] as? Note }
        set { notes[ObjectIdentifier(type)] = newValue }
    }
}
