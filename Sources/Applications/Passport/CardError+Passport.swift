import SmartCard

/// No message holds anything of a document's holder.
extension CardError {
    static func damaged(_ what: String) -> CardError {
        CardError(.corrupt, "\(what) is damaged or cut short, so nothing in it can be trusted.")
    }

    static func refused(_ command: String, _ status: StatusWord) -> CardError {
        CardError(
            .declined, "The chip refused \(command). Lay the document flat on the reader and retry.", status: status)
    }

    static func badAnswer(to command: String) -> CardError {
        CardError(.badResponse, "The chip's answer to \(command) makes no sense. Tap it again, or try another reader.")
    }
}
