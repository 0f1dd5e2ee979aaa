import SmartCard

/// An operation on a TON card that failed or was not attempted.
package struct TonError: Error {
    package enum Kind: Equatable, Sendable {
        case cardError, wrongState, badResponse
        case wrongPIN, pinBlocked, wrongSecret, missingKey
        case notFound, alreadyExists, corrupt, storage
        case refused(Guard)
        case wrongKeyLength
    }

    /// A command that the card answered with an error.
    package struct Refusal: Sendable {
        package let status: StatusWord
        package let instruction: String
        package let redactedAPDU: String
    }

    package var kind: Kind
    /// What happened and what to do, free of secrets.
    package var message: String
    /// The card API's code for the case, where it has one.
    package var code: String?
    package var refusal: Refusal?
    package var triesLeft: Int?

    package init(_ kind: Kind, _ message: String, code: String? = nil, triesLeft: Int? = nil) {
        self.kind = kind
        self.message = message
        self.code = code
        self.triesLeft = triesLeft
    }

    init(_ refusal: Refusal) {
        let (kind, message) = refusal.status.meaning
        self.init(kind, message, code: refusal.status.description)
        self.refusal = refusal
    }

    static let damagedKey = TonError(
        .corrupt,
        "The key's bytes do not match its id. Power loss inside a change does this, and the old value is lost: "
            + "repeat ton.changeKeyInKeyChain with the new key, or delete this one.", code: "8F02")

    static func wrongState(_ state: AppletState, code: String) -> TonError {
        TonError(.wrongState, state.objection, code: code)
    }

    package static func noKey(for serial: SerialNumber) -> TonError {
        TonError(
            .missingKey,
            "No MAC key is stored for card \(serial). Call ton.createKeyForHmac with its password and common secret.",
            code: "60000")
    }

    static func badAnswer(to instruction: String, code: String? = nil) -> TonError {
        TonError(
            .badResponse, "The card's answer to \(instruction) makes no sense. Check that it is a TON card and retry.",
            code: code)
    }
}

extension Error {
    /// The status word, if this is a card's refusal of a command.
    var cardStatus: StatusWord? { (self as? TonError)?.refusal?.status }
}
