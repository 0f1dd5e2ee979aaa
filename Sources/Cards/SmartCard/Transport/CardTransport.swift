/// The way to one card, for as long as that stays on its reader: bytes in, bytes out, and a reset.
///
/// Every call blocks. Chaining, T=0 and recovering from a failure are done above this, so a transport retries nothing.
public protocol CardTransport: AnyObject {
    /// The card's answer to reset.
    var atr: ATR { get }

    /// Whether the card speaks T=0, whose TPDUs cannot carry data both ways (ISO 7816-3, 12.2). False by default.
    var isT0: Bool { get }

    /// Sends a command APDU, and returns the response APDU with its status word. It throws if none comes.
    func transmit(_ command: [UInt8]) throws -> [UInt8]

    /// Resets the card, which stays connected.
    func reset() throws

    /// Asked after a failure, to tell a removal from a fault. It may wait as long as the reader takes to notice.
    func hasCardLeft() -> Bool
}

extension CardTransport {
    /// Most cards speak T=1, or are contactless.
    public var isT0: Bool { false }
}
