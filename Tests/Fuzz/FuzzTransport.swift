import SmartCard

/// A transport whose responses a closure makes. The card has left once that throws.
final class FuzzTransport: CardTransport {
    let atr: ATR
    private let onReset: () -> Void
    private let respond: ([UInt8]) throws -> [UInt8]

    init(atr: ATR = .simulated, onReset: @escaping () -> Void = {}, respond: @escaping ([UInt8]) throws -> [UInt8]) {
        self.atr = atr
        self.onReset = onReset
        self.respond = respond
    }

    func transmit(_ command: [UInt8]) throws -> [UInt8] { try respond(command) }
    func reset() { onReset() }
    func hasCardLeft() -> Bool { true }

    /// Runs `work` on the card, which comes back twice at most.
    func run<Value>(_ work: (CardConnection) throws -> Value) throws -> Value {
        var tapsLeft = 3
        return try withCard(
            from: { _ in
                tapsLeft -= 1
                guard tapsLeft >= 0 else { throw Cancelled() }
                return self
            }, work)
    }
}
