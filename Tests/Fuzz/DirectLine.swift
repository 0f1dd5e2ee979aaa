import Simulator
import SmartCard

/// A line straight to a virtual card, with no desk between.
final class DirectLine: CardConnection {
    let presentation = Insertion()
    let carriesExtendedAPDUs = true
    /// Sees each command first, and may answer in the card's place.
    var intercept: (CardCommand) -> ResponseAPDU? = { _ in nil }
    private let card: VirtualCard

    init(to card: VirtualCard) { self.card = card }

    var atr: ATR { card.atr }

    func transmit(_ command: CardCommand) throws -> ResponseAPDU {
        try intercept(command) ?? ResponseAPDU(parsing: card.answer(command.bytes))
    }

    func confirmCard() {}
    func report(done: Int, total: Int, _ activity: String) {}
    func keepPowered(for duration: Duration?) {}
    func reset() { card.losePower() }
}
