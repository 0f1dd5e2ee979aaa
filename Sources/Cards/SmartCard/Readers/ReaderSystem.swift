/// A reader, and the card on it.
package struct Reader: Equatable, Sendable {
    package struct Card: Equatable, Sendable {
        /// Empty for a card that does not answer.
        package let atr: ATR
        /// Grows each time that any card is presented to any reader.
        package let insertion: Int
        /// Whether it may be part of its reader, as a modem's SIM is: a contact card that nobody was seen to put there.
        package let mayBeFixed: Bool

        /// Whether it is on one of the worker's own virtual readers.
        package let isOnVirtualReader: Bool

        package init(atr: ATR, insertion: Int, mayBeFixed: Bool = false, isOnVirtualReader: Bool = false) {
            self.isOnVirtualReader = isOnVirtualReader
            self.atr = atr
            self.insertion = insertion
            self.mayBeFixed = mayBeFixed
        }

        package var isMute: Bool { atr.bytes.isEmpty }
        package var isSimulated: Bool { isOnVirtualReader || atr == .simulated }
    }

    /// The name of the worker's own virtual reader.
    package static let simulatedName = "cardpipe simulator"

    package let name: String
    /// What the reader says is there. An empty SAM slot, or a card that is upside down, shows as a mute card.
    package let occupant: Card?

    package init(name: String, occupant: Card?) {
        self.name = name
        self.occupant = occupant
    }

    /// The card, if one is there and answers.
    package var card: Card? { isMute ? nil : occupant }
    package var isMute: Bool { occupant?.isMute ?? false }
}

/// A failure of a reader, or of the service behind it.
public enum ReaderError: Error, Equatable {
    /// pcscd is not running.
    case noService
    /// The service's client library is not installed.
    case noLibrary
    /// The service exists and does not answer.
    case serviceStuck
    /// The service and its client library speak different protocols.
    case versionMismatch
    /// pcscd does not let this user in.
    case accessDenied
    /// Another program has the card to itself.
    case cardBusy
    /// A call for a card failed, in the service's own words. A lifted card and a failing reader look alike here.
    case noAnswer(String)
    /// The reader or its driver does not know a control code.
    case unsupported
    /// A virtual card's file cannot be read or written. This says why, and what to do.
    case cardFile(String)
    /// Any other failure, in the service's own words.
    case failed(String)
}

/// All readers at one moment, or why they cannot be known.
package typealias ReaderSnapshot = Result<[Reader], ReaderError>

/// The readers of a machine, or a simulated one.
package protocol ReaderSystem: Sendable {
    /// Names the one observer of changes. It is called in order, from any thread, and must not call back.
    func observe(_ observer: @escaping @Sendable (ReaderSnapshot) -> Void)

    /// Returns once the observer knows the present state. It then hears of every change, until the service fails.
    func refresh()

    /// Says whether someone waits to hear of readers, so that a service that has failed is worth trying again.
    func setWatched(_ isWatched: Bool)

    /// Whether the card has left this reader. It waits as long as the reader may take to notice.
    func hasLeft(_ card: Reader.Card, reader: String) -> Bool

    /// Connects to the card, powering it up if need be.
    ///
    /// It blocks while another program holds a transaction, and must not be called inside one's own.
    func connect(to reader: String) throws(ReaderError) -> any CardHandle

    /// As `connect`, but to the reader itself, with or without a card.
    func connectDirectly(to reader: String) throws(ReaderError) -> any ReaderConnection
}

/// A connection to a reader, used by one thread. Releasing it disconnects.
package protocol ReaderConnection: AnyObject {
    /// Nil if the driver does not tell.
    var vendor: String? { get }

    func control(_ code: Int, _ data: [UInt8]) throws(ReaderError) -> [UInt8]
}

/// A shared connection to the card on a reader.
package protocol CardHandle: ReaderConnection {
    /// Whether the card speaks T=0, which cannot carry data both ways in one exchange (ISO 7816-3, 12.2).
    var isT0: Bool { get }

    func beginTransaction() throws(ReaderError)
    func endTransaction()
    func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8]

    /// Resets the card. The connection and its transaction stay.
    func reset() throws(ReaderError)
}
