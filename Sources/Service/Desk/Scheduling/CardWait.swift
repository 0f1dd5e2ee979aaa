import JSON
import JSONRPC
import SmartCard

/// One job's wait for its card: the cards that were not it, and what the user has been told.
final class CardWait {
    /// The card that the request names, for its prompts.
    var namedCard = CardLabel()
    /// Insertions that were tried and are not this job's card.
    var rejected: Set<Int> = []
    /// The application that a card was last passed over for lacking.
    var missingApplication: ApplicationName?
    /// Why a card was passed over. If no other card is there, the job fails with this and does not wait.
    var lastResort: RPCError?
    /// Whether that card may be part of its reader, so that an empty reader is still worth waiting at.
    var isLastResortFixed = false

    /// Whether the job has got somewhere with a card, and so waits for that one however many others come.
    var isForItsOwnCard = false
    /// The insertion at which the card last left in mid-operation.
    private(set) var interruptedAt: Int?

    private var isPrompting = false
    private var hasToldOfBusyCard = false
    private var promptedCards: Set<Int> = []

    /// Nil if the user has been told already.
    func reasonToPrompt(wrongCard insertion: Int?, isBusy: Bool) -> TapReason? {
        let isNewWrongCard = insertion.map { promptedCards.insert($0).inserted } ?? false
        guard isNewWrongCard || !isPrompting || isBusy != hasToldOfBusyCard else { return nil }
        isPrompting = true
        hasToldOfBusyCard = isBusy

        if isNewWrongCard { return .wrongCard }
        return interruptedAt == nil ? .noCard : .removed
    }

    /// Returns whether there was a prompt to end.
    func endPrompt() -> Bool {
        defer { isPrompting = false }
        return isPrompting
    }

    /// Notes a removal, and returns whether it is the first of this insertion.
    func interrupt(at insertion: Int, knownWrongCards: Set<Int>) -> Bool {
        let isFirst = interruptedAt != insertion
        if isFirst { isPrompting = false }
        interruptedAt = insertion
        isForItsOwnCard = true
        lastResort = nil
        // The user is to hear that their card left, not that some card on another reader is the wrong one.
        promptedCards.formUnion(knownWrongCards.union(rejected))
        return isFirst
    }

    /// The error for a wait that has run out.
    func expiry(in availability: Availability, wanting application: ApplicationName?, isUnnamedRaw: Bool) -> RPCError {
        if interruptedAt != nil { return Interruption.removal.rpcError }
        let noCard: JSONObject = ["reason": "noCard"]
        if let lastResort {
            return RPCError(
                .timeout, "No card came in time, and one that was there failed. \(lastResort.message)", noCard)
        }
        switch availability {
        case .busy:
            return ReaderError.cardBusy.rpcError
        case .wrongCard(let otherCard, _):
            let wanted = missingApplication ?? application
            let noun = wanted?.description ?? "card of the right kind"
            return RPCError(
                .timeout, "The card on \(otherCard.reader.quoted) is not a \(noun), and no other came in time.",
                ["reason": "wrongCard", "application": wanted.map { .string($0.id) }])
        case .noCard(let muteReader?):
            return RPCError(
                .timeout,
                "No card came in time. A card on \(muteReader.quoted) does not answer: "
                    + "it may be upside down, or that may be an empty SAM slot.", noCard)
        case .noCard where isUnnamedRaw:
            return RPCError(
                .timeout, "No card came in time. Tap it sooner or, for a key that is plugged in, name its reader.",
                noCard)
        case .noCard, .served:
            return RPCError(.timeout, "No card came in time. Tap the card sooner, or raise timeoutMs.", noCard)
        }
    }
}
