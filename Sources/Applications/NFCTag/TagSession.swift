import Bytes
import SmartCard

/// One request's dealings with one tag, which it knows again by its UID.
package final class TagSession: CardSession {
    package static let name = ApplicationName("tag", card: "tag with NDEF")

    /// Nil until the tag has been met.
    package private(set) var uid: [UInt8]?
    /// The passwords that the tag has accepted, which can do no harm if they are sent again.
    var provedPasswords: Set<[UInt8]> = []
    private let connection: CardConnection

    package init(on connection: CardConnection) {
        self.connection = connection
    }

    /// Whether a card with applications has that of a Type 4 tag.
    package static func isPresent(on connection: CardConnection) throws -> Bool {
        guard connection.atr.isContactless else { return false }
        do { return try Type4Tag(on: connection).isFormatted } catch is WrongCard { return false } catch is CardError {
            return true
        }
    }

    /// Throws `WrongCard` unless the card is contactless, and has the `wanted` UID.
    @discardableResult
    package func identify(as wanted: [UInt8]? = nil) throws -> [UInt8] {
        guard let found = try uid ?? connection.readUID() else {
            throw WrongCard.foreign(expected: Self.name, status: .fileNotFound)
        }
        guard found == wanted ?? found else { throw WrongCard.another }
        uid = found
        return found
    }

    package func open(uid wanted: [UInt8]?, secrets: TagSecrets, frames: RawFrames?) throws -> any Tag {
        let link = TagLink(connection, uid: try identify(as: wanted), frames: frames)
        let tag = try tag(on: link, secrets: secrets)
        connection.confirmCard()
        return tag
    }

    private func tag(on link: TagLink, secrets: TagSecrets) throws -> any Tag {
        guard let (standard, name) = connection.atr.storageTag else { return try Type4Tag(on: connection) }
        if (0x09...0x0C).contains(standard) { return try Type5Tag(on: link) }
        if let chip = ClassicChip(atrName: name) { return ClassicTag(on: link, chip: chip, keys: secrets.keys) }
        guard Type2Chip.atrNames.contains(name) else {
            throw CardError(
                .unavailable,
                "This tag is not of Type 2, 4 or 5, nor a MIFARE Classic. FeliCa and Topaz are not supported.")
        }
        // An ACR1252U has been seen to give a Classic the name of an Ultralight, whose UID would have seven bytes.
        if link.uid.count == 4, try link.read(block: 0, length: 16) == nil {
            return ClassicTag(on: link, chip: .unknown, keys: secrets.keys)
        }
        return try Type2Tag(on: link, password: secrets.password, session: self)
    }

    /// A UID that begins with 08 and has four bytes is drawn anew at each tap (ISO 14443-3), as a phone's is.
    package var cardLabel: CardLabel { CardLabel(uid: canRecogniseCard ? uid : nil) }

    package var canRecogniseCard: Bool { uid.map { $0.count != 4 || $0[0] != 0x08 } ?? false }

    package func recogniseCard() throws {
        guard try !canRecogniseCard || connection.readUID() == uid else { throw WrongCard.another }
    }

    package func forgetSelection() {}
}
