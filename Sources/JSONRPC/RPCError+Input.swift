/// Errors for input that never became a request.
extension RPCError {
    static let tooLarge = RPCError(.invalidRequest, "The message is over the limit of 16 MiB. Send less at a time.")

    static let badHeader = RPCError(
        .parseError,
        "The first message came with a header, so each one needs a Content-Length header and then an empty line.")

    static let truncatedFrame = RPCError(
        .parseError, "The input ended inside a message. Content-Length must be its length in bytes.")

    init(_ error: JSONError, in bytes: ArraySlice<UInt8>) {
        let oneALine = "Each message must be on a line of its own; `jq -c .` rewrites a file that way."
        func syntax(_ problem: String) -> RPCError {
            RPCError(.parseError, "Invalid JSON at byte \(error.offset + 1): \(problem)")
        }
        let start = bytes.prefix(2)
        if start == [0xFF, 0xFE] || start == [0xFE, 0xFF] || start.contains(0) {
            self.init(
                .parseError,
                "The input has zero bytes, so it is probably UTF-16, as Windows PowerShell saves it. Save it as UTF-8.")
            return
        }
        self =
            switch error.problem {
            case .tooDeep:
                RPCError(.invalidRequest, "The message is nested more than \(JSON.depthLimit) levels deep.")
            case .tooManyValues:
                RPCError(.invalidRequest, "The message holds more than \(JSON.valueLimit) values. Send less at a time.")
            case .truncated:
                syntax("the message ends in the middle of a value. \(oneALine)")
            case .trailingText where bytes.prefix(error.offset).last == 0x0D:
                syntax("a line ends with CR alone. End lines with LF or CRLF.")
            case .trailingText:
                syntax("text follows the value. \(oneALine)")
            case .expected(let what) where bytes.dropFirst(error.offset).first ?? 0 >= 0x80:
                syntax("expected \(what), not a character outside ASCII such as a curly quote or a no-break space.")
            case .expected(let what):
                syntax("expected \(what).")
            case .invalidUTF8:
                syntax("this string is not UTF-8. Save the input as UTF-8.")
            case .loneSurrogate:
                syntax(#"a \u escape is only half of a surrogate pair."#)
            case .controlCharacter:
                syntax(#"a string holds a control character. Escape it, as \n or \t."#)
            case .duplicateKey:
                syntax("this key occurs twice in its object. Remove one.")
            }
    }
}
