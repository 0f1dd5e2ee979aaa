/// Why an application's operation on a card has failed, or was not attempted.
public struct CardError: Error, CustomStringConvertible {
    /// What went wrong, in a form to branch on.
    public enum Kind: Equatable, Sendable {
        /// The card refused a command.
        case declined
        /// The card's state does not allow this.
        case wrongState(State)
        /// The card's response makes no sense.
        case badResponse
        /// The card rejected the PIN, now or earlier.
        case wrongPIN
        /// No PIN tries are left.
        case pinBlocked
        /// The password or other secret of this name is missing, or does not fit.
        case wrongSecret(param: String)
        /// The host lacks a key that this card's commands need.
        case missingKey
        /// What was asked for does not exist.
        case notFound
        /// It exists already.
        case alreadyExists
        /// Data is damaged.
        case corrupt
        /// What the host keeps about the card cannot be read or written.
        case storage
        /// The card, its reader or cardpipe lacks what it takes.
        case unavailable
        /// The key was not touched in time.
        case missedTouch
        /// This guard stopped it.
        case guarded(Guard)
        /// The argument of this name does not suit this card.
        case badParam(String)
        /// The argument of this name is longer than this card takes.
        case tooLong(param: String, bytes: Int, maxBytes: Int)
    }

    /// A state that stands in the way.
    public enum State: String, CaseIterable, Sendable {
        /// The factory has not personalised the card.
        case installed
        /// It awaits activation.
        case new
        /// It is activated already.
        case active
        /// A delete is unfinished.
        case deleting
        /// It is dead for good.
        case blocked
        /// It has no seed.
        case noSeed
        /// The application must be reset before any use.
        case terminated
        /// Other data lies where this would go.
        case occupied
        /// It has no place for a message.
        case unformatted
        /// It cannot be changed.
        case readOnly
        /// It shows other bytes in place of some that it holds.
        case mirrored
        /// It shows its content only to its owner's keys.
        case protected
        /// The card has not said.
        case unknown
    }

    /// What went wrong.
    public package(set) var kind: Kind
    /// What happened and what to do. It holds nothing that the card stores.
    public package(set) var message: String
    /// SW1 and SW2, if the card refused a command.
    public package(set) var status: StatusWord?
    /// Of a PIN, if the card has told.
    public package(set) var triesLeft: Int?
    /// What only one application has to add, under the names that a host sees.
    package var details: [(name: String, value: String)] = []

    package init(_ kind: Kind, _ message: String, status: StatusWord? = nil) {
        self.kind = kind
        self.message = message
        self.status = status
    }

    package var isWrongSecret: Bool { if case .wrongSecret = kind { true } else { false } }

    /// The message.
    public var description: String { message }
}

extension Error {
    /// The status word, if this is a card's refusal of a command.
    package var cardStatus: StatusWord? { (self as? CardError)?.status }
}

/// Refusals that the keys of all cards share. They come before any PIN is sent.
extension CardError {
    /// Ed25519 takes the whole message, and a YubiKey has room for little more than this.
    package static func checkSigningInput(_ input: [UInt8], maxBytes: Int? = nil) throws(CardError) {
        let most = maxBytes ?? 2000
        guard !(1...most).contains(input.count) else { return }
        throw Self(
            .tooLong(param: "data", bytes: input.count, maxBytes: most),
            "This card's Ed25519 key signs 1 to \(most) bytes, and this has \(input.count). "
                + #"With the format "sshsig" it signs data of any length."#)
    }

    package static func noKey(_ problem: String) -> Self {
        Self(.notFound, "\(problem) key.list shows the keys, and serialNumber chooses among several cards.")
    }

    package static func cannotDecrypt(with algorithm: String) -> Self {
        Self(.badParam("key"), "Only a P-256 or X25519 key decrypts, and this one is \(algorithm).")
    }
}
