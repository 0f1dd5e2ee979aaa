import Bytes
import JSONRPC
import Posix
import SmartCard

/// One request's dealings with its card, over as many transactions as it takes. Every APDU passes through here.
package final class Tap: CardConnection {
    /// A card in hand, and the ways back to the desk.
    struct Transaction {
        let port: ReaderPort
        let card: Reader.Card
        /// Tells the desk that this is the card that the request was waiting for.
        let confirm: () -> Void
        /// Has the desk look at the request when an answer is due.
        let watch: (Instant) -> Void
    }

    /// How one run of the tap phase ended, if not with an error.
    enum Ending {
        case finished(next: Phase)
        case interrupted
        case passedOver(any Error)
        case needsPerson
    }

    /// How often one request gets over a failed exchange. Each costs a reset, and the work since its last start.
    private static let maxFaults = 3

    /// Nothing signals that a key waits. One that has not answered by then is taken to, as ykman takes it.
    private static let touchSuspicion = Duration.milliseconds(500)

    package let request: Request
    private var transaction: Transaction
    private var sessions: [any CardSession] = []
    private var isConfirmed = false
    private var hasFinishedStep = false
    /// Whether the user has been asked for this card's PIN, which no other card may get.
    private var hasAskedPerson = false
    private var faults = 0
    /// Whether the card in hand has given this request a well-formed answer.
    private var hasAnswered = false
    /// What has ended this run. Code that catches it and goes on gets it again.
    private var ending: (any Error)?

    /// Lets a chain turn its steps' progress into its own.
    var scaleProgress: (Notifications.Progress) -> Notifications.Progress = { $0 }
    /// What the last run asked of the reader's hold, and whether the card outlasted it.
    private(set) var holdChanges: [Hold.Change] = []
    var hasLostCard: Bool { ending as? Interruption == .removal }

    init(for request: Request, in transaction: Transaction) {
        self.request = request
        self.transaction = transaction
    }

    package var reader: String { transaction.port.reader }
    package var occupant: Reader.Card { transaction.card }

    /// The request's session of this type, which `open` makes on first use. It takes the card over from the others.
    package func session<Session: CardSession>(_ open: () -> Session) -> Session {
        let existing = sessions.lazy.compactMap { $0 as? Session }.first
        let session = existing ?? open()
        if existing == nil { sessions.append(session) }
        forgetSelections(except: session)
        return session
    }

    /// Must precede commands that go round the sessions, or round all but `owner`.
    package func forgetSelections(except owner: (any CardSession)? = nil) {
        for session in sessions where session !== owner { session.forgetSelection() }
    }

    /// Keeps the transaction open after the request, until the reader has been idle this long.
    package func hold(whileIdleFor idle: Duration) { holdChanges.append(.hold(idle: idle)) }

    /// Says that a chain's step has finished on the card, which then cannot be swapped for another.
    func finishStep() { hasFinishedStep = true }

    /// Sessions refer to their line, so this must end every request.
    func close() { sessions = [] }

    // MARK: One run

    /// Runs `work` from its start, and only if this is the card that the request is bound to.
    func attempt(_ work: (Tap) throws -> Phase, in next: Transaction) throws -> Ending {
        let isSameInsertion = next.card == transaction.card
        transaction = next
        isConfirmed = false
        hasAnswered = false
        holdChanges = []
        request.hasCard = true
        defer { request.hasCard = false }
        guard isSameInsertion || mayStartAgain else { throw Self.unknownCard(after: .removal) }

        let isUnknown = !canRecogniseCard
        do {
            return try runGettingOverFaults(work)
        } catch Interruption.removal {
            guard mayStartAgain else { throw Self.unknownCard(after: .removal) }
            return .interrupted
        } catch is Request.NeedsPerson {
            hasAskedPerson = true
            return .needsPerson
        } catch let wrong as WrongCard where isUnknown && !isTiedToCard {
            sessions = []
            return .passedOver(wrong)
        } catch  where error.isOfTransport && !hasAnswered && !(isUnknown && isTiedToCard) {
            // It may be no card of the user's at all, as a modem's SIM is. The schedule knows whether there are others.
            guard isUnknown || next.card.mayBeFixed else { throw error }
            return .passedOver(error)
        }
    }

    private func runGettingOverFaults(_ work: (Tap) throws -> Phase) throws -> Ending {
        var faultsHere = 0
        while true {
            ending = nil
            do {
                let result = try run(work)
                // It never left, so no tap can bring the right one.
                if case .passedOver = result, faultsHere > 0 {
                    throw FinalInterruption(
                        .fault("After a reset it answers as another card would."), reason: "Call again.")
                }
                return result
            } catch Interruption.fault(let words) {
                guard mayStartAgain else { throw Self.unknownCard(after: .fault(words)) }
                // A card that never answers is given up sooner, and does not count against the request's own.
                faultsHere += 1
                if hasAnswered { faults += 1 }
                guard hasAnswered ? faults <= Self.maxFaults : faultsHere < Self.maxFaults else {
                    throw Interruption.fault(words)
                }
            }
        }
    }

    private func run(_ work: (Tap) throws -> Phase) throws -> Ending {
        if canRecogniseCard {
            guard try recognisesCard() else { return .passedOver(WrongCard.another) }
            confirmCard()
        } else {
            sessions = []
        }
        return .finished(next: try work(self))
    }

    private static func unknownCard(after cause: Interruption) -> FinalInterruption {
        FinalInterruption(cause, reason: "Nothing had identified the card, so the request cannot go on. Call again.")
    }

    private var mayStartAgain: Bool { canRecogniseCard || !isTiedToCard }
    /// Whether the request could tell its card from another.
    private var canRecogniseCard: Bool { sessions.contains(where: \.canRecogniseCard) }
    /// Whether it has gone too far to start afresh on another card.
    private var isTiedToCard: Bool { hasFinishedStep || hasAskedPerson || request.status.read(\.mayHaveChangedCard) }

    private func recognisesCard() throws -> Bool {
        do {
            for session in sessions {
                forgetSelections(except: session)
                try session.recogniseCard()
            }
            return true
        } catch  where !error.interruptsOperation {
            // Whatever a stranger's card answers, it must not end the wait for the right one.
            return false
        }
    }

    // MARK: CardLine

    package var atr: ATR { transaction.card.atr }
    package var presentation: Insertion { transaction.port.insertion }
    package var carriesExtendedAPDUs: Bool { transaction.port.carriesExtendedAPDUs }

    package func transmit(_ command: CardCommand) throws -> ResponseAPDU {
        try transaction.port.checkDeliverable(command)
        let answer = try watching(command) {
            try promptingForTouch(command.touch) { try transaction.port.transmit(command) }
        }
        let response = try ResponseAPDU(parsing: answer)
        if response.status.isWellFormed { hasAnswered = true }
        return response
    }

    package func reset() throws {
        forgetSelections()
        let port = transaction.port
        try watching(CardCommand("RESET", [])) {
            do throws(ReaderError) { try port.reset() } catch { throw port.diagnose(error, sending: []) }
        }
    }

    package func confirmCard() {
        if !isConfirmed { transaction.confirm() }
        isConfirmed = true
    }

    package func report(done: Int, total: Int, _ activity: String) {
        // Waiting for the host to read would keep a hand still.
        guard !request.call.isHostBehind else { return }
        let progress = scaleProgress(.init(done: done, total: total, message: activity))
        request.call.notify(Notifications.progress((request.call.id, progress)))
    }

    package func keepPowered(for duration: Duration?) { holdChanges.append(.power(duration)) }

    private func promptingForTouch(_ touch: CardCommand.Touch, _ send: () throws -> [UInt8]) throws -> [UInt8] {
        guard touch != .never else { return try send() }
        let call = request.call
        let prompt = Notifications.tapRequested(
            .init(id: call.id, reason: .touch, reader: reader, isCertain: touch == .certain))
        let due = request.status.withLock { status in
            status.touchPrompt = .due(.now + (touch == .certain ? .zero : Self.touchSuspicion), prompt)
            return status.promptForTouch(call, at: .now)
        }
        if let due { transaction.watch(due) }
        let answer = Result { try send() }
        if case .sent = request.status.withLock({ $0.touchPrompt.take() }),
            let status = try? ResponseAPDU(parsing: answer.get()).status, status == .success || status.sw1 == 0x61
        {
            call.notify(Notifications.tapped((call.id, reader)))
        }
        return try answer.get()
    }

    /// Calls the reader, unless the request is cancelled, and has the desk time the call out if it never returns.
    private func watching<Value>(_ command: CardCommand, _ call: () throws -> Value) throws -> Value {
        if let ending { throw ending }
        transaction.watch(try request.status.withLock { try $0.admit(command, at: .now) })
        defer { request.status.withLock { $0.endCommand() } }
        do {
            return try call()
        } catch {
            ending = error
            throw error
        }
    }
}

extension Error {
    /// Whether the card or its reader failed below the level of any application.
    fileprivate var isOfTransport: Bool {
        switch self as any Error {
        case is BadResponse, Interruption.fault, ReaderError.noAnswer: true
        case let final as FinalInterruption: final.cause != .removal
        default: false
        }
    }
}
