import Desk
import JSONRPC
import LibCrypto
import SmartCard

/// An application's keys, as `key.*` reaches them. A key's name is the application's, a colon, and its id.
package protocol KeyHolder: Sendable {
    var needs: Operation.Needs { get }

    /// What its keys' names look like, for a message.
    var naming: String { get }

    /// Those that using its keys can meet, and that `force` may name.
    var guards: [Guard] { get }

    /// Checks what can be checked at once, and returns the phases that bring the key within reach of `work`.
    /// Nil if it could have no key of this id.
    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase?

    /// Its keys in the home or, given a card, on that. It sends no PIN, and throws `WrongCard` for a foreign card.
    func keys(on tap: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)]
}

extension KeyHolder {
    package var guards: [Guard] { [.lastPinTry] }

    /// The keys in a card's places. One that cannot be read does not hide the others.
    static func survey<Place>(_ places: [Place], _ describe: (Place) throws -> KeyFacts?) throws -> [(
        id: String, facts: Result<KeyFacts, any Error>
    )] {
        try places.compactMap { place in
            do {
                return try describe(place).map { ("\(place)", .success($0)) }
            } catch let error as CardError {
                return ("\(place)", .failure(error))
            }
        }
    }
}

/// What a request wants of a key, and what it brings.
package struct KeyUse {
    enum Purpose {
        case describe
        case sign(Signable)
        case requestCertificate
        case decrypt
    }

    let keyName: String
    let purpose: Purpose
    let pin: String?
    let prompt: String?
    let serialNumber: String?
    let forced: Set<Guard>

    /// Asks for the PIN, unless the request has it. With the card in hand, that unwinds the tap phase.
    func cardPIN(of application: String, triesLeft: Int? = nil, _ request: RequestContext) throws -> String {
        let verb: PINQuestion.Purpose = if case .decrypt = purpose { .decrypt } else { .sign }
        let lines = ["Enter the card's PIN to \(verb.rawValue) with the key \(keyName)."] + [prompt].compactMap { $0 }
        var question = PINQuestion(to: verb, key: keyName, lines, triesLeft: triesLeft)
        question.serialNumber = serialNumber
        return try request.cardPIN(of: application, given: pin, question)
    }

    /// For a card that is asked first, whether the key needs a PIN and how many tries it has.
    package func pinSource(of application: String, _ request: RequestContext) -> PINSource {
        PINSource(forcing: forced) { try cardPIN(of: application, triesLeft: $0, request) }
    }
}
