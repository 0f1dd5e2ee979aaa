import LibCrypto
import Desk
import JSONRPC
import SmartCard

/// An application's keys, as `key.*` reaches them. A key's name is the application's, a colon, and its id.
package protocol KeyHolder: Sendable {
    var needs: Operation.Needs { get }

    /// What its keys' names look like, for a message.
    var naming: String { get }

    /// Checks what can be checked at once, and returns the phases that bring the key within reach of `work`.
    /// Nil if it could have no key of this id.
    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase?

    /// Its keys in the home or, given a card, on that. It sends no PIN, and throws `WrongCard` for a foreign card.
    func keys(on card: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)]
}

extension KeyHolder {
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
        case sign(byteCount: Int)
        case decrypt
    }

    let keyName: String
    let purpose: Purpose
    let pin: String?
    let prompt: String?
    let serialNumber: String?
    let forced: Set<String>

    /// Asks for the PIN, unless the request has it. With the card in hand, that unwinds the tap phase.
    func cardPIN(of application: String, triesLeft: Int? = nil, _ request: RequestContext) throws -> String {
        let verb = if case .decrypt = purpose { "decrypt" } else { "sign" }
        let lines = ["Enter the card's PIN to \(verb) with the key \(keyName)."] + [prompt].compactMap { $0 }
        return try request.cardPIN(of: application, given: pin, PINQuestion(lines, triesLeft: triesLeft))
    }

    /// For a card that is asked first, whether the key needs a PIN and how many tries it has.
    func pinSource(of application: String, _ request: RequestContext) -> PINSource {
        PINSource(mayUseLastTry: mayUseLastTry) { try cardPIN(of: application, triesLeft: $0, request) }
    }

    var mayUseLastTry: Bool { forced.contains("lastPinTry") }

    /// Gets the PIN ahead of the tap, for a card that always needs it.
    func withCardPIN(of application: String, _ next: @escaping (String) throws -> Phase) -> Phase {
        .prepare(on: pin == nil ? .questions : .quick) { try next(cardPIN(of: application, $0)) }
    }
}
