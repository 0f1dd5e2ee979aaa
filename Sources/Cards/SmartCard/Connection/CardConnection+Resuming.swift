/// Running an operation again after a removal or a failed exchange, on the same card and on no other.
///
/// An operation is plain blocking code. An `Interruption` unwinds it, and it runs again from its start once each session
/// has recognised the card. Code that changes the card notes in `perCard` that it may have, and asks before it repeats that.
extension CardConnection {
    /// How one attempt ended, if not with an error.
    package enum Attempt<Value> {
        case finished(Value)
        /// Attempt it again when a card is back.
        case cardRemoved
        /// This card is the wrong one, or does not work. Attempt it on another.
        case passedOver(because: any Error)
        /// It threw a `Pause`. Attempt it again once the person has answered.
        case paused
    }

    /// Each failed exchange costs a reset, and the work since the operation's last start.
    private static let maxFaults = 3

    /// Runs an operation to its end, and waits for the card whenever that leaves. Inside an attempt it just runs it.
    package func perform<Value>(_ operation: () throws -> Value) throws -> Value {
        guard let nextCard, !isAttempting else { return try operation() }
        defer {
            perCard = PerCard()
            faults = 0
        }
        // Nobody else has had the card since the last operation, so it need not be recognised again.
        let isCardKnown = run.failure == nil
        guard isCardKnown || mayStartAgain else { throw Self.unknownCard(after: .removal) }
        var attempt = try self.attempt(isCardKnown: isCardKnown, operation)
        while true {
            switch attempt {
            case .finished(let value):
                finishOperation()
                return value
            case .cardRemoved:
                attempt = try self.attempt(on: nextCard(.removed), operation)
            case .passedOver(let reason):
                guard reason is WrongCard else { throw reason }
                attempt = try self.attempt(on: nextCard(.wrongCard), operation)
            case .paused:
                attempt = try self.attempt(isCardKnown: false, operation)
            }
        }
    }

    /// Runs an operation from its start in a new transaction, and only if this is the work's own card.
    package func attempt<Value>(on next: CardLink, _ operation: () throws -> Value) throws -> Attempt<Value> {
        let isSameInsertion = next.insertion === link.insertion
        link = next
        run = Run()
        guard isSameInsertion || mayStartAgain else {
            // Until the right card is known to be back, nothing may be sent as if it were.
            run.failure = Self.unknownCard(after: .removal)
            throw Self.unknownCard(after: .removal)
        }
        return try attempt(isCardKnown: false, operation)
    }

    private func attempt<Value>(isCardKnown: Bool, _ operation: () throws -> Value) throws -> Attempt<Value> {
        isAttempting = true
        defer { isAttempting = false }
        let couldRecogniseCard = canRecogniseCard
        do {
            return try runRecoveringFromFaults(isCardKnown: isCardKnown, operation)
        } catch {
            return try decide(after: error, couldRecogniseCard: couldRecogniseCard)
        }
    }

    /// Rethrows whatever ends the work.
    private func decide<Value>(after error: any Error, couldRecogniseCard: Bool) throws -> Attempt<Value> {
        if error as? Interruption == .removal {
            guard mayStartAgain else { throw Self.unknownCard(after: .removal) }
            return .cardRemoved
        }
        if error is any Pause {
            hasPaused = true
            return .paused
        }
        let isFreeToTakeAnotherCard = !couldRecogniseCard && !isCommittedToCard
        if error is WrongCard, isFreeToTakeAnotherCard {
            close()
            return .passedOver(because: error)
        }
        if error.isTransportFailure, !run.hasAnswered {
            // What never answers may be no card of the user's at all, as a modem's SIM is.
            let mayBeUnrelatedBuiltInCard = couldRecogniseCard && insertion.mayBeFixed
            if isFreeToTakeAnotherCard || mayBeUnrelatedBuiltInCard { return .passedOver(because: error) }
        }
        throw error
    }

    private func runRecoveringFromFaults<Value>(isCardKnown: Bool, _ operation: () throws -> Value) throws -> Attempt<
        Value
    > {
        var faultsOfThisAttempt = 0
        while true {
            run.failure = nil
            do {
                let wasReset = faultsOfThisAttempt > 0
                if !isCardKnown || wasReset, try !recogniseReinsertedCard() {
                    // The card was reset, not removed, so a mismatch is final.
                    guard wasReset else { return .passedOver(because: WrongCard.another) }
                    throw FinalInterruption(
                        .fault("After a reset it answers as another card would."), reason: "Call again.")
                }
                return .finished(try operation())
            } catch Interruption.fault(let cause) {
                guard mayStartAgain else { throw Self.unknownCard(after: .fault(cause)) }
                faultsOfThisAttempt += 1
                // A card that never answers is given up sooner, and does not count against the work's own.
                if run.hasAnswered { faults += 1 }
                let isWorthAnotherTry =
                    run.hasAnswered ? faults <= Self.maxFaults : faultsOfThisAttempt < Self.maxFaults
                guard isWorthAnotherTry else { throw Interruption.fault(cause) }
            }
        }
    }

    /// Returns whether the operation may go on with the card that is there after a removal or a reset: it is the same
    /// card, or the operation has not identified one yet and starts afresh on any.
    private func recogniseReinsertedCard() throws -> Bool {
        guard canRecogniseCard else {
            close()
            return true
        }
        do {
            for session in sessions {
                forgetSelections(except: session)
                try session.recogniseCard()
            }
        } catch {
            if error.interruptsOperation { throw error }
            // Whatever another card answers, it must not end the wait for the right one. Nor may it get any more.
            run.failure = WrongCard.another
            return false
        }
        confirmCard()
        return true
    }

    private var canRecogniseCard: Bool { sessions.contains(where: \.canRecogniseCard) }

    /// Whether the work has gone too far to start afresh on another card.
    private var isCommittedToCard: Bool { hasFinishedOperation || hasPaused || mayHaveChangedCard }

    /// Either its card can be recognised, or any card will do.
    private var mayStartAgain: Bool { canRecogniseCard || !isCommittedToCard }

    private static func unknownCard(after cause: Interruption) -> FinalInterruption {
        FinalInterruption(cause, reason: "Nothing had identified the card, so the request cannot go on. Call again.")
    }
}

extension Error {
    /// Whether the card or its reader failed below the level of any application.
    fileprivate var isTransportFailure: Bool {
        switch self as any Error {
        case is BadResponse, Interruption.fault, ReaderError.noAnswer: true
        case let final as FinalInterruption: final.cause != .removal
        default: false
        }
    }
}
