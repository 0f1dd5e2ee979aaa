/// Why an application's operation on a card has failed.
package struct CardError: Error {
    package enum Kind: Sendable {
        /// The card refused a command. A tag gives no status of its own.
        case declined(StatusWord?)
        case wrongState
        case badResponse
        case wrongSecret
        case notFound
        case alreadyExists
        case corrupt
        /// The card, its reader or cardpipe lacks what it takes.
        case unavailable
        case missedTouch
        /// The guard of this name stopped it.
        case guarded(String)
        /// The param of this name does not suit this card.
        case badParam(String)
        case tooLong(param: String, bytes: Int, maxBytes: Int)
    }

    package let kind: Kind
    /// What happened and what to do. It holds nothing that the card stores.
    package let message: String

    package init(_ kind: Kind, _ message: String) {
        self.kind = kind
        self.message = message
    }
}

/// Refusals that the keys of all cards share. They come before any PIN is sent.
extension CardError {
    /// Ed25519 takes the whole message, and a YubiKey has room for little more than this.
    package static func checkSigningInput(_ input: [UInt8]) throws(CardError) {
        let most = 2000
        guard !(1...most).contains(input.count) else { return }
        throw Self(
            .tooLong(param: "data", bytes: input.count, maxBytes: most),
            "A card's Ed25519 key signs 1 to \(most) bytes, and this has \(input.count). "
                + #"With the format "sshsig" it signs data of any length."#)
    }

    package static func noKey(_ problem: String) -> Self {
        Self(.notFound, "\(problem) key.list shows the keys, and serialNumber chooses among several cards.")
    }

    package static func cannotDecrypt(with algorithm: String) -> Self {
        Self(.badParam("key"), "Only a P-256 key decrypts what vault.encrypt makes, and this one is \(algorithm).")
    }
}
