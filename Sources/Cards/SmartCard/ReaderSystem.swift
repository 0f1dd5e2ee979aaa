/// A reader, and the card on it.
package struct Reader: Equatable, Sendable {
    package struct Card: Equatable, Sendable {
        package let atr: ATR
        /// Differs each time that any card is presented to any reader.
        package let insertion: Int

        package init(atr: ATR, insertion: Int) {
            self.atr = atr
            self.insertion = insertion
        }
    }

    /// The name of the worker's own virtual reader.
    package static let simulatedName = "cardpipe simulator"

    package let name: String
    package let card: Card?

    package init(name: String, card: Card?) {
        self.name = name
        self.card = card
    }
}

package enum ReaderError: Error, Equatable {
    case noService
    /// The service exists and does not answer.
    case serviceStuck
    case accessDenied
    /// Another program has the card to itself.
    case cardBusy
    /// The card or its reader is gone, or the card was reset or does not answer: its volatile state is lost.
    case cardRemoved
    /// Any other failure, in the service's own words.
    case failed(String)
}

/// All readers at one moment, or why they cannot be known.
package typealias ReaderSnapshot = Result<[Reader], ReaderError>

/// The readers of a machine, or a simulated one.
package protocol ReaderSystem: Sendable {
    /// Names the one observer of changes. It is called in order, from any thread, and must not call back.
    func observe(_ observer: @escaping @Sendable (ReaderSnapshot) -> Void)

    /// Returns once the observer knows the present state. From the first call on, it hears of every change.
    func refresh()

    /// Blocks while another program holds a transaction, and must not be called inside one's own.
    func connect(to reader: String) throws(ReaderError) -> any CardConnection
}

/// A shared connection to one card, used by one thread. Releasing it disconnects.
package protocol CardConnection: AnyObject {
    func beginTransaction() throws(ReaderError)
    func endTransaction()
    func transmit(_ command: [UInt8]) throws(ReaderError) -> [UInt8]

    /// Resets the card. The connection and its transaction stay.
    func reset() throws(ReaderError)
}
