import JSONRPC

/// The kinds that applications share. One that needs another declares it beside its own methods.
extension ErrorKind {
    package static let noService = ErrorKind(
        "noService", 1001, "pcscd is not running or does not answer.", hasOutcome: true)
    package static let accessDenied = ErrorKind(
        "accessDenied", 1002, "pcscd does not let this user in.", hasOutcome: true)
    package static let noReader = ErrorKind(
        "noReader", 1003, "There is no reader, or none of that name.", hasOutcome: true)
    package static let timeout = ErrorKind(
        "timeout", 1004, "No card or PIN came in time, or the reader stopped answering.", hasOutcome: true)
    package static let cardBusy = ErrorKind(
        "cardBusy", 1005, "Another program kept the card for too long.", hasOutcome: true)
    package static let cardRemoved = ErrorKind(
        "cardRemoved", 1006, "The card left, and the request could not go on.", hasOutcome: true)

    package static let readerError = ErrorKind(
        "readerError", 1008, "The card is still there, but its reader fails or cannot carry the command.",
        hasOutcome: true)

    package static let cardError = ErrorKind("cardError", 2001, "The card refused a command.")
    package static let wrongCard = ErrorKind("wrongCard", 2002, "The card is of another kind, or not the one named.")
    package static let wrongState = ErrorKind("wrongState", 2003, "The card's state does not allow this.")
    package static let badResponse = ErrorKind("badResponse", 2004, "The card's answer makes no sense.")

    package static let wrongPin = ErrorKind("wrongPin", 3001, "The PIN is wrong.")
    package static let pinBlocked = ErrorKind("pinBlocked", 3002, "No PIN tries are left.")
    package static let wrongSecret = ErrorKind("wrongSecret", 3003, "A password or other secret does not fit.")
    package static let missingKey = ErrorKind("missingKey", 3004, "No usable MAC key is stored for the card.")
    package static let refused = ErrorKind("refused", 3005, "A guard stopped the request.")
    package static let declined = ErrorKind("declined", 3006, "The user declined.")

    package static let notFound = ErrorKind("notFound", 4001, "What was asked for does not exist.")
    package static let alreadyExists = ErrorKind("alreadyExists", 4002, "It exists already.")
    package static let corrupt = ErrorKind("corrupt", 4003, "Data on the card or on disk is damaged.")
    package static let unavailable = ErrorKind(
        "unavailable", 4004, "The TPM, the keyring, pinentry or a reader's feature cannot be used.")
    package static let storage = ErrorKind("storage", 4005, "The home cannot be read or written.")

    package static let expectationFailed = ErrorKind(
        "expectationFailed", 5001, "A chain step's result was not as expected.")

    /// What any request for a card can end with.
    package static let ofWaiting = [
        cancelled, noService, accessDenied, noReader, timeout, cardBusy, cardRemoved, busy, readerError,
    ]
    /// What a request that may ask for a PIN can end with.
    package static let ofAsking = [unavailable, wrongPin, declined, timeout]
}
