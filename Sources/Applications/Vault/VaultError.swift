/// A key that cannot be used. No message holds a PIN, a password or any plaintext.
package struct VaultError: Error {
    package enum Kind: Sendable {
        case wrongPIN, lockedOut
        case notFound, alreadyExists
        case corrupt, unavailable
        /// A new key would lie in clear, and its request has not asked for that.
        case unprotected
    }

    package let kind: Kind
    package let message: String
    package var triesLeft: Int?

    package init(_ kind: Kind, _ message: String, triesLeft: Int? = nil) {
        self.kind = kind
        self.message = message
        self.triesLeft = triesLeft
    }
}
