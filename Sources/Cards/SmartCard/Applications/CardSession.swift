/// One application's dealings with one card, for one piece of work. It outlives the card's removal.
package protocol CardSession: AnyObject {
    /// Whether it has read something that tells its card from any other, such as a serial number.
    var canRecogniseCard: Bool { get }

    /// What a person could know that card by.
    var cardLabel: CardLabel { get }

    /// Starts afresh on a card that was just presented or reset, and throws `WrongCard` unless it is the session's own.
    func recogniseCard() throws

    /// Says that someone else has sent commands, which may have changed the selection or the card's state.
    func forgetSelection()
}

extension CardSession {
    package var cardLabel: CardLabel { CardLabel() }
}

/// Which card is meant, as far as that is known.
package struct CardLabel: Equatable, Sendable {
    package let serialNumber: String?
    package let uid: [UInt8]?

    package init(serialNumber: String? = nil, uid: [UInt8]? = nil) {
        self.serialNumber = serialNumber
        self.uid = uid
    }

    package func filled(from other: CardLabel) -> CardLabel {
        CardLabel(serialNumber: serialNumber ?? other.serialNumber, uid: uid ?? other.uid)
    }
}

/// A card that the work cannot use.
public enum WrongCard: Error {
    /// It lacks the application. `status` is its answer to SELECT, or to the first command after that.
    case foreign(expected: ApplicationName, status: StatusWord)
    /// It has only memory, and no applications at all.
    case storageTag
    /// It has the application, but the work is for another card.
    case another

    /// Throws unless a card has the `wanted` number. Programs print it with or without leading zeros, and in groups.
    package static func check(serialNumber: @autoclosure () throws -> String?, is wanted: String?) throws {
        func digits(_ number: String) -> Substring {
            number.uppercased().filter { !" -".contains($0) }.drop { $0 == "0" }
        }
        if let wanted, try serialNumber().map(digits) != digits(wanted) { throw another }
    }
}
