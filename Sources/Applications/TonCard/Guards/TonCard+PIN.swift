import SmartCard

/// The PINs that a card has rejected since it was put on the reader, by its serial number if it shows one.
private typealias RejectedPINs = [SerialNumber?: Set<PIN>]

/// Commands that spend a PIN try. Ten wrong PINs lock the seed or erase it.
extension TonCard {
    private var rejectedPINs: Set<PIN> {
        get {
            let all = link.tap.presentation[RejectedPINs.self] ?? [:]
            // What it rejected while it had no seed is still wrong once it shows its serial number.
            return all[serialNumber, default: []].union(all[nil, default: []])
        }
        set {
            var all = link.tap.presentation[RejectedPINs.self] ?? [:]
            all[serialNumber] = newValue
            link.tap.presentation[RejectedPINs.self] = all
        }
    }

    /// After a change or a reset, a PIN that was wrong may be right.
    func forgetRejectedPINs() { link.tap.presentation[RejectedPINs.self] = nil }

    /// Sends a command that checks `pin`, unless that is known to be futile or could take the last try.
    func send(_ command: Command<Void>, checking pin: PIN) throws {
        guard !rejectedPINs.contains(pin) else {
            throw withTriesLeft(
                TonError(
                    .wrongPIN, "The card has rejected this PIN, so it is not sent again until the card is lifted.",
                    code: (command.application == .wallet ? StatusWord.wrongPIN : .wrongCoinManagerPIN).description))
        }
        let wasInDoubt = try serialNumber.map(keyring.store.hasPINDoubt) ?? false
        if wasInDoubt || command.application == .coinManager {
            let tries = try link.send(CoinManager.triesLeft)
            if tries == 0 { throw TonError.pinLocked }
            if tries == 1 {
                do { try Guard.lastPinTry.refuse(unlessIn: operation.forced) } catch { throw error.with(tries: 1) }
            }
        }

        // Marked first: a worker that is killed while the PIN travels can mark nothing afterwards.
        if !wasInDoubt { try setPINDoubt(.inFlight) }
        do {
            try send(command)
            try? setPINDoubt(.none)
        } catch  where [.wrongPIN, .tooManyWrongPINs, .wrongCoinManagerPIN].contains(error.cardStatus) {
            rejectedPINs.insert(pin)
            try? setPINDoubt(.lasting)
            guard var error = error as? TonError else { throw error }
            (error.kind, error.message) = StatusWord.wrongPIN.meaning
            throw withTriesLeft(error)
        } catch  where link.unanswered == command.name {
            try? setPINDoubt(.lasting)
            try withoutResuming(because: "A PIN whose answer was lost is never sent again unasked.") { throw error }
        } catch {
            // Only a refusal that is known to come before the PIN check shows that no try was spent.
            let refusal = (error as? TonError)?.refusal
            let mayHaveSpent = refusal.map { $0.instruction == command.name && $0.status.macVerdict == .unknown }
            if !wasInDoubt, mayHaveSpent != true { try? setPINDoubt(.none) }
            throw error
        }
    }

    /// Explains why the card shows no public key: the applet's count of wrong PINs outlives a reset.
    func explainingPINLock<Value>(_ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch  where error.cardStatus == .tooManyWrongPINs {
            guard (try? link.send(CoinManager.triesLeft)) == 0, let error = error as? TonError else { throw error }
            throw error.with(tries: 0)
        }
    }

    func setPINDoubt(_ doubt: PINDoubt) throws {
        if let serialNumber { try keyring.store.setPINDoubt(doubt, for: serialNumber) }
    }

    /// The wrong PIN is the news, even if the card leaves before it can say how many tries remain.
    private func withTriesLeft(_ error: TonError) -> TonError {
        (try? link.send(CoinManager.triesLeft)).map(error.with) ?? error
    }
}

extension TonError {
    fileprivate static let pinLocked = TonError(
        .pinBlocked, "The PIN is locked. Only ton.resetWallet unlocks the card, and it erases the seed.",
        code: StatusWord.tooManyWrongPINs.description, triesLeft: 0)

    fileprivate func with(tries: Int) -> TonError {
        var error = self
        error.triesLeft = tries
        if tries == 0 {
            error.kind = .pinBlocked
            error.message = Self.pinLocked.message
        } else if kind == .wrongPIN {
            error.message += " Tries left: \(tries)."
        }
        return error
    }
}
