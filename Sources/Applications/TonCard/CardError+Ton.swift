import SmartCard

/// The errors of a TON card carry the `code` that the card's original API has for the case, where it has one.
extension CardError {
    package init(_ kind: Kind, _ message: String, code: String?) {
        self.init(kind, message)
        details = code.map { [("code", $0)] } ?? []
    }

    /// For a command that the card answered with an error.
    init(status: StatusWord, instruction: String, redactedAPDU: String) {
        let (kind, message) = status.meaning
        self.init(kind, message, status: status)
        details = [("code", status.description), ("cardInstruction", instruction), ("apdu", redactedAPDU)]
    }

    static let damagedKey = CardError(
        .corrupt,
        "The key's bytes do not match its id. Power loss inside a change does this, and the old value is lost: "
            + "repeat ton.changeKeyInKeyChain with the new key, or delete this one.", code: "8F02")

    static func wrongState(_ state: AppletState, code: String) -> CardError {
        CardError(.wrongState(State(rawValue: state.rawValue) ?? .unknown), state.objection, code: code)
    }

    package static func noMACKey(for serial: SerialNumber) -> CardError {
        CardError(
            .missingKey,
            "No MAC key is stored for card \(serial). Call ton.createKeyForHmac with its password and common secret.",
            code: "60000"
        ).adding("serialNumber", serial.description)
    }

    func adding(_ name: String, _ value: String) -> CardError {
        var error = self
        error.details.append((name, value))
        return error
    }

    static func badAnswer(to instruction: String, code: String? = nil) -> CardError {
        CardError(
            .badResponse, "The card's answer to \(instruction) makes no sense. Check that it is a TON card and retry.",
            code: code)
    }

    /// Throws for a size or an index that the card would refuse, or that its command has no room for.
    static func check(_ value: Int?, of name: String, isIn range: ClosedRange<Int>) throws(CardError) {
        guard let value, !range.contains(value) else { return }
        throw CardError(
            .badParam(name), "A TON card takes \(range.lowerBound) to \(range.upperBound) for \(name), not \(value).")
    }
}
