/// The card that a piece of work is about. It outlasts the card's removal, and every APDU passes through it.
///
/// `withCard` makes one. Hand it to an application, such as `TonCard` or `Passport`, inside that closure and no later.
public final class CardConnection {
    // The *work* is a whole request or closure, and is made of *operations*, such as one signature. An operation gets an
    // *attempt* on each card that is presented, and within that a *run* after each reset.

    /// What is known of the present run of an operation.
    struct Run {
        var isConfirmed = false
        /// Whether the card in hand has given a well-formed response.
        var hasAnswered = false
        /// What has ended the run. Code that catches it and goes on gets it again.
        var failure: (any Error)?
    }

    /// The card in hand, or the last one.
    var link: CardLink
    var run = Run()
    var isAttempting = false
    var sessions: [any CardSession] = []
    /// What the present operation has noted of its progress on this card.
    package internal(set) var perCard = PerCard()
    /// The failed exchanges so far, each of which has cost a reset.
    var faults = 0

    // Any of these three commits the work to its card.
    var hasFinishedOperation = false
    /// The user has been asked for this card's PIN, which no other card may get.
    var hasPaused = false
    private(set) var mayHaveChangedCard = false

    /// Waits for a card, for `perform`. Nil where a scheduler does that between calls of `attempt`.
    var nextCard: ((TapReason) throws -> CardLink)?
    package weak var delegate: (any CardConnectionDelegate)?
    private var mustNotCancelNextCommand = false

    package init(on link: CardLink) { self.link = link }

    /// The card's answer to reset.
    public var atr: ATR { link.atr }
    package var insertion: Insertion { link.insertion }
    /// False if the reader says that it takes only short APDUs, or has failed over an extended one.
    package var carriesExtendedAPDUs: Bool { link.carriesExtendedAPDUs }
    package var cardLabel: CardLabel { sessions.reduce(CardLabel()) { $0.filled(from: $1.cardLabel) } }
    package var hasLostCard: Bool { run.failure as? Interruption == .removal }

    // MARK: Sessions

    /// The work's session of this type, which `open` makes on first use. It takes the card over from the others.
    package func session<Session: CardSession>(_ open: () -> Session) -> Session {
        let session = sessions.first { $0 is Session } as? Session ?? open()
        takeOver(for: session)
        return session
    }

    /// Gives the card to this session. Returns true if that is new here, as it is again after a fresh start.
    @discardableResult
    package func takeOver(for session: any CardSession) -> Bool {
        forgetSelections(except: session)
        guard !sessions.contains(where: { $0 === session }) else { return false }
        sessions.append(session)
        return true
    }

    /// Call it before sending commands that bypass the sessions, or all but `owner`: the selected applet may change.
    package func forgetSelections(except owner: (any CardSession)? = nil) {
        for session in sessions where session !== owner { session.forgetSelection() }
    }

    /// Says that an operation has finished on the card, which then cannot be swapped for another.
    package func finishOperation() {
        hasFinishedOperation = true
        perCard = PerCard()
    }

    /// Breaks the retain cycle between the sessions and this object. It must end all work.
    package func close() {
        sessions = []
        perCard = PerCard()
    }

    // MARK: What card code says

    /// Says that the card is the one that the work was waiting for.
    package func confirmCard() {
        if !run.isConfirmed { delegate?.didConfirmCard() }
        run.isConfirmed = true
    }

    package func report(done: Int, total: Int, _ stage: Stage) {
        delegate?.didProgress(done: done, total: total, stage)
    }

    package func keepPowered(for duration: Duration?) { delegate?.keepPowered(for: duration) }

    /// Resets the card, which then forgets its selection and its secure session.
    package func reset() throws {
        forgetSelections()
        try sending(CardCommand("RESET", [])) { _ in try link.reset() }
    }

    /// Calls the reader, unless the run is over or the work is cancelled.
    private func sending<Value>(_ command: CardCommand, _ send: (_ status: inout StatusWord?) throws -> Value) throws
        -> Value
    {
        if let failure = run.failure { throw failure }
        let isContinuation = command.effect == .continuation
        try delegate?.willSend(command, mayCancel: !isContinuation && !mustNotCancelNextCommand)
        if !isContinuation { mustNotCancelNextCommand = command.effect == .firstOfPair }
        if command.isPersistent { mayHaveChangedCard = true }

        var status: StatusWord?
        defer { delegate?.didSend(command, status: status) }
        do {
            return try send(&status)
        } catch {
            run.failure = error
            throw error
        }
    }
}

extension CardConnection: CardChannel {
    package func transmit(_ command: CardCommand) throws -> ResponseAPDU {
        try link.checkDeliverable(command)
        let parsed = try sending(command) { status in
            let bytes = try link.transmit(command)
            let response = try? ResponseAPDU(parsing: bytes)
            status = response?.status
            return response
        }
        guard let response = parsed else { throw BadResponse.noStatusWord }
        if response.status.isWellFormed { run.hasAnswered = true }
        return response
    }

    /// Sends a command of your own, and follows 61xx and 6Cxx. It passes by every guard, and is never repeated.
    public func send(_ command: APDU) throws -> ResponseAPDU {
        guard command.data.count <= 65_535, (1...65_536).contains(command.le ?? 1) else {
            throw CardError(.badParam("command"), "An APDU has up to 65,535 bytes of data, and an Le of 1 to 65,536.")
        }
        return try perform {
            forgetSelections()
            return try relay(command.encoded)
        }
    }
}
