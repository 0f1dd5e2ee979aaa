import JSONRPC

extension ErrorKind {
    static let noService = ErrorKind("noService", 1001, "pcscd is not running or does not answer.", hasOutcome: true)
    static let accessDenied = ErrorKind("accessDenied", 1002, "pcscd does not let this user in.", hasOutcome: true)
    static let noReader = ErrorKind("noReader", 1003, "There is no reader, or none of that name.", hasOutcome: true)
    static let timeout = ErrorKind(
        "timeout", 1004, "No card or PIN came in time, or the reader stopped answering.", hasOutcome: true)
    static let cardBusy = ErrorKind("cardBusy", 1005, "Another program kept the card for too long.", hasOutcome: true)
    static let cardRemoved = ErrorKind(
        "cardRemoved", 1006, "The card left, and the request could not go on.", hasOutcome: true)

    static let cardError = ErrorKind("cardError", 2001, "The card refused a command.")
    static let wrongCard = ErrorKind("wrongCard", 2002, "The card is of another kind, or not the one named.")
    static let wrongState = ErrorKind("wrongState", 2003, "The card's state does not allow this.")
    static let badResponse = ErrorKind("badResponse", 2004, "The card's answer makes no sense.")

    static let wrongPin = ErrorKind("wrongPin", 3001, "The PIN is wrong.")
    static let pinBlocked = ErrorKind("pinBlocked", 3002, "No PIN tries are left.")
    static let wrongSecret = ErrorKind("wrongSecret", 3003, "A password or other secret does not fit.")
    static let missingKey = ErrorKind("missingKey", 3004, "No usable MAC key is stored for the card.")
    static let refused = ErrorKind("refused", 3005, "A guard stopped the request.")
    static let declined = ErrorKind("declined", 3006, "The user declined.")

    static let notFound = ErrorKind("notFound", 4001, "What was asked for does not exist.")
    static let alreadyExists = ErrorKind("alreadyExists", 4002, "It exists already.")
    static let corrupt = ErrorKind("corrupt", 4003, "Data on the card or on disk is damaged.")
    static let unavailable = ErrorKind("unavailable", 4004, "The TPM, or pinentry, cannot be used.")
    static let storage = ErrorKind("storage", 4005, "The home cannot be read or written.")

    static let expectationFailed = ErrorKind("expectationFailed", 5001, "A chain step's result was not as expected.")

    static let all: [ErrorKind] = [
        .parseError, .invalidRequest, .methodNotFound, .invalidParams, .internal, .cancelled,
        .noService, .accessDenied, .noReader, .timeout, .cardBusy, .cardRemoved, .busy,
        .cardError, .wrongCard, .wrongState, .badResponse,
        .wrongPin, .pinBlocked, .wrongSecret, .missingKey, .refused, .declined,
        .notFound, .alreadyExists, .corrupt, .unavailable, .storage, .expectationFailed,
    ]

    /// What any request for a card can end with.
    static let ofWaiting = all.filter(\.hasOutcome)
}
