import JSON

/// Errors for input that never became a request.
extension RPCError {
    static let tooLarge = RPCError(.invalidRequest, "The message is over the limit of 16 MiB. Send less at a time.")

    static let badHeader = RPCError(
        .parseError,
        "The first message came with a header, so each one needs a Content-Length header and then an empty line.")

    static let truncatedFrame = RPCError(
        .parseError, "The input ended inside a message. Content-Length must be its length in bytes.")

    init(_ error: JSONError, in bytes: ArraySlice<UInt8>) {
        let explanation = error.explanation(in: bytes)
        switch error.problem {
        case .tooDeep, .tooManyValues:
            self.init(.invalidRequest, explanation)
        case .truncated, .trailingText:
            self.init(.parseError, explanation + " Each message must be on a line of its own, as `jq -c .` writes it.")
        default:
            self.init(.parseError, explanation)
        }
    }
}
