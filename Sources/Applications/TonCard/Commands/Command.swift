import Bytes
import SmartCard

/// A command of the card, with the way to read its answer.
struct Command<Reply> {
    enum Application {
        case wallet
        case coinManager
    }

    let name: String
    let application: Application
    var apdu: APDU
    /// Whether a sault and a MAC follow the payload.
    var isProtected = false
    /// The PIN that it has the card check, which spends a try if it is wrong.
    var pin: PIN?
    /// Whether the payload may be shown in an error.
    var isPublic = false
    var effect = CardCommand.Effect.none
    var advice: String?
    let answer: Answer<Reply>

    /// The command in hex as it was sent, with `**` for each secret byte.
    func redacted(_ sent: APDU) -> String {
        let dataStart = 5
        return sent.encoded.enumerated().map { index, byte in
            let offset = index - dataStart
            let isPayload = apdu.data.indices.contains(offset)
            let isMAC = isProtected && sent.data.indices.suffix(32).contains(offset)
            return isMAC || (isPayload && !isPublic) ? "**" : [byte].hex
        }.joined()
    }
}

extension Command<Void> {
    static func select(_ name: String, _ application: Application, id: [UInt8]) -> Self {
        Self(name: name, application: application, apdu: .select(id), isPublic: true, answer: .none)
    }
}

extension Command {
    func reply(from exchange: (sent: APDU, answer: ResponseAPDU)) throws(CardError) -> Reply {
        guard exchange.answer.status == .success else {
            throw CardError(status: exchange.answer.status, instruction: name, redactedAPDU: redacted(exchange.sent))
        }
        do { return try answer.parse(exchange.answer.data) } catch { throw .badAnswer(to: name, code: error.code) }
    }

    func checking(_ pin: PIN) -> Self {
        var copy = self
        copy.pin = pin
        return copy
    }

    func persistent(advice: String? = nil) -> Self {
        var copy = self
        copy.effect = .persistent
        copy.advice = advice
        return copy
    }
}
