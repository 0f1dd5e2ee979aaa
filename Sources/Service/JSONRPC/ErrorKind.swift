/// A class of errors that a host can act on. Its name and code never change.
///
/// Each is one shared object, which keeps an error, and all that may hold one, small.
package final class ErrorKind: Equatable, Sendable {
    package let name: String
    package let code: Int
    package let summary: String
    /// Whether its errors can cut work short, and so must say how far that had come.
    package let hasOutcome: Bool

    package init(_ name: String, _ code: Int, _ summary: String, hasOutcome: Bool = false) {
        self.name = name
        self.code = code
        self.summary = summary
        self.hasOutcome = hasOutcome
    }

    package static func == (left: ErrorKind, right: ErrorKind) -> Bool { left.code == right.code }

    package static let parseError = ErrorKind("parseError", -32700, "The message is not valid JSON.")
    package static let invalidRequest = ErrorKind("invalidRequest", -32600, "It is not a request, or is over a limit.")
    package static let methodNotFound = ErrorKind("methodNotFound", -32601, "No method has this name.")
    package static let invalidParams = ErrorKind("invalidParams", -32602, "A param is missing, unknown or wrong.")
    package static let `internal` = ErrorKind("internal", -32603, "The worker or a library failed.")
    package static let cancelled = ErrorKind("cancelled", -32800, "The request was cancelled.", hasOutcome: true)
    package static let busy = ErrorKind("busy", 1007, "Too many requests are pending.", hasOutcome: true)

    static let ofJSONRPC = [parseError, invalidRequest, methodNotFound, invalidParams, `internal`, cancelled]
}
