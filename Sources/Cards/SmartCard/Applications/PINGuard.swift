/// Stands before every command that can spend one of a card's PIN tries.
///
/// It reads the card's own retry counter, so it sees the tries that a phone or another program has spent. One guard
/// serves one PIN for one request.
package final class PINGuard {
    /// Why a PIN was not sent, or not accepted.
    package struct Refusal: Error {
        package enum Reason: Sendable {
            /// The card rejected it, with this error.
            case wrong(any Error)
            /// The card has rejected it before, so it was not sent.
            case rejectedBefore
            case lastTry
            case blocked
        }

        package let reason: Reason
        /// Nil if the card left before it could tell.
        package let triesLeft: Int?
    }

    /// The PINs that a card has rejected since it was put on the reader.
    private struct Rejections {
        struct Entry: Hashable {
            let pinName: String
            let cardID: String?
            let pin: [UInt8]
        }

        var entries: Set<Entry> = []
    }

    /// The card's serial number, once known. Rejections are kept by it, since pcscd can miss a quick swap of two cards.
    package var cardID: String?

    private let connection: CardConnection
    private let pinName: String
    private let readTries: () throws -> Int
    /// The card has at least this many. Nil until it has been asked in this transaction.
    private var knownTries: Int?

    /// `pinName` tells this PIN from the card's others. `readTries` asks the card, and must spend no try.
    package init(on connection: CardConnection, pinName: String, readTries: @escaping () throws -> Int) {
        self.connection = connection
        self.pinName = pinName
        self.readTries = readTries
    }

    /// Asks the card for its tries, unless they are known. Call it early if the question costs less there.
    @discardableResult
    package func triesLeft() throws -> Int {
        let tries = try knownTries ?? readTries()
        knownTries = tries
        return tries
    }

    /// Must follow a new transaction, and any command that this guard has not seen: either may have spent tries.
    package func forgetTries() { knownTries = nil }

    /// Must follow a change or a reset of the PIN, after which one that was wrong may be right.
    package func forgetRejections(keepingTries: Bool = false) {
        if !keepingTries { forgetTries() }
        rejections = rejections.filter { $0.pinName != pinName }
    }

    /// Returns the tries, or throws the `Refusal` that any PIN would get, so that nobody is asked for one in vain.
    package func requireUsableTry(mayUseLastTry: Bool) throws -> Int {
        let tries = try triesLeft()
        guard tries > 0 else { throw Refusal(reason: .blocked, triesLeft: 0) }
        guard tries > 1 || mayUseLastTry else { throw Refusal(reason: .lastTry, triesLeft: 1) }
        return tries
    }

    /// Throws the `Refusal` that `send` would, for a caller that has work to do before the PIN.
    package func admit(_ pin: [UInt8], mayUseLastTry: Bool) throws {
        let tries = try triesLeft()
        // A PIN that was rejected before the serial number was read counts too. A blocked PIN is reported as that.
        guard tries == 0 || rejections.isDisjoint(with: [entry(pin, of: cardID), entry(pin, of: nil)]) else {
            throw Refusal(reason: .rejectedBefore, triesLeft: tries)
        }
        _ = try requireUsableTry(mayUseLastTry: mayUseLastTry)
    }

    /// Runs `exchange`, which sends `pin` in a single command and throws unless the card accepts it.
    ///
    /// `isRejection` tells the errors that mean a wrong PIN from the rest. Without a `logout`, a reset ends the login.
    package func send<Value>(
        _ pin: [UInt8], mayUseLastTry: Bool, logout: Logins.Logout? = nil, isRejection: (any Error) -> Bool,
        _ exchange: () throws -> Value
    ) throws -> Value {
        try admit(pin, mayUseLastTry: mayUseLastTry)
        let triesBefore = try triesLeft()
        forgetTries()
        let loginsBefore = connection.insertion.logins
        connection.insertion.logins.note(pinName, endedBy: logout)
        do {
            let value = try withoutResuming(
                because: "A PIN whose answer was lost is never sent again unasked.", exchange)
            // A right PIN spends no try, so the old count is still a lower bound. At one try, the card is asked again.
            if triesBefore > 1 { knownTries = triesBefore }
            return value
        } catch {
            guard isRejection(error) else { throw error }
            connection.insertion.logins = loginsBefore
            rejections.insert(entry(pin, of: cardID))
            // The wrong PIN is reported even if the card leaves before it tells its retry counter.
            throw Refusal(reason: .wrong(error), triesLeft: try? triesLeft())
        }
    }

    /// Says that the card has used the verification up, or has been logged out, so that it needs no reset.
    package func endVerification() { connection.insertion.logins.end(pinName) }

    private func entry(_ pin: [UInt8], of cardID: String?) -> Rejections.Entry {
        Rejections.Entry(pinName: pinName, cardID: cardID, pin: pin)
    }

    private var rejections: Set<Rejections.Entry> {
        get { connection.insertion[Rejections.self]?.entries ?? [] }
        set { connection.insertion[Rejections.self] = Rejections(entries: newValue) }
    }
}

extension CardError {
    /// An application adds how its own card is unblocked.
    package init(_ refusal: PINGuard.Refusal, of secret: String = "PIN") {
        let tries = refusal.triesLeft.map { " Tries left: \($0)." } ?? ""
        switch refusal.reason {
        case _ where refusal.triesLeft == 0, .blocked: self.init(.pinBlocked, "The \(secret) is locked.")
        case .wrong: self.init(.wrongPIN, "The \(secret) is wrong." + tries)
        case .rejectedBefore:
            self.init(
                .wrongPIN,
                "The card has rejected this \(secret), so it is not sent again until the card is lifted." + tries)
            details = [("reason", "repeated")]
        case .lastTry:
            self = Guard.lastPinTry.refusal(because: "The card has one \(secret) try left, so no \(secret) was sent.")
        }
        triesLeft = refusal.triesLeft
    }
}
