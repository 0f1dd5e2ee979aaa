import SmartCard

/// The cards of `--simulate`. Their keys are public, so never let them near funds or a server.
extension VirtualCard {
    /// A TON card with `ActivationData.sample` and the PIN 5555, which is active or else awaits activation.
    public static func sampleTonCard(isActive: Bool = true) throws -> VirtualCard {
        try TonFactory.sampleCard(isActive ? .active : .new)
    }

    /// A passport of Utopia, with its MRZ as it is printed, and its CSCA's certificate in DER.
    public static func samplePassport() throws -> (card: VirtualCard, mrz: String, csca: [UInt8]) {
        let passport = try PassportFactory.sample()
        return (passport.card, passport.mrz.lines.joined(separator: "\n"), passport.csca.bytes)
    }

    /// Puts the card on a reader, and returns the way to it.
    /// - Parameters:
    ///   - responses: If given, the card answers this many commands and is then lifted.
    ///   - losingResponse: Whether it still carries out the command that it does not answer.
    public func tap(liftedAfter responses: Int? = nil, losingResponse: Bool = false) -> any CardTransport {
        losePower()
        return VirtualTransport(card: self, responsesLeft: responses ?? .max, losesResponse: losingResponse)
    }
}

private final class VirtualTransport: CardTransport {
    private let card: VirtualCard
    private let losesResponse: Bool
    private var responsesLeft: Int
    private var hasLeft = false

    init(card: VirtualCard, responsesLeft: Int, losesResponse: Bool) {
        self.card = card
        self.responsesLeft = responsesLeft
        self.losesResponse = losesResponse
    }

    var atr: ATR { card.atr }

    func transmit(_ command: [UInt8]) throws -> [UInt8] {
        guard responsesLeft <= 0 else {
            responsesLeft -= 1
            return card.answer(command)
        }
        if losesResponse, !hasLeft { _ = card.answer(command) }
        hasLeft = true
        throw ReaderError.noAnswer("The card has been lifted.")
    }

    func reset() { card.reset() }
    func hasCardLeft() -> Bool { hasLeft }
}
