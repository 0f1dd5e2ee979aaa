import SmartCard

/// A document that cannot be read. No message holds anything of its holder.
package struct PassportError: Error {
    package enum Kind: Sendable {
        case wrongSecret
        case cardError
        case badResponse
        case corrupt
    }

    package let kind: Kind
    package let message: String
    package var status: StatusWord?

    static func corrupt(_ what: String) -> PassportError {
        PassportError(kind: .corrupt, message: "\(what) is damaged or cut short, so nothing in it can be trusted.")
    }

    static func refused(_ command: String, _ status: StatusWord) -> PassportError {
        PassportError(
            kind: .cardError, message: "The chip refused \(command). Lay the document flat on the reader and retry.",
            status: status)
    }

    static func badAnswer(to command: String) -> PassportError {
        PassportError(
            kind: .badResponse,
            message: "The chip's answer to \(command) makes no sense. Tap it again, or try another reader.")
    }
}
