/// A ciphertext or a backup that does not open. No message holds a password or any plaintext.
package struct DecryptionError: Error {
    package enum Kind: Sendable {
        case wrongPassword
        /// The file is whole, and for another key.
        case otherKey
        /// The key is of a kind that this format does not have.
        case unfitKey
        case corrupt
        /// Opening it would take too much memory.
        case tooCostly
    }

    package let kind: Kind
    package let message: String

    init(_ kind: Kind, _ message: String) {
        self.kind = kind
        self.message = message
    }
}
