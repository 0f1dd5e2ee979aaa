import SmartCard

/// Commands that spend a PIN try. Ten wrong PINs lock the seed or erase it.
extension TonCard {
    /// Opens the wallet for a PIN.
    ///
    /// Only the CoinManager tells the tries. Asking it first spares selecting the wallet twice.
    func openWalletForPIN() throws {
        do {
            try pinGuard.triesLeft()
        } catch let error as CardError {
            // Any GlobalPlatform card answers at this AID. If it is a foreign one, this throws `WrongCard` instead.
            try openWalletIfSeeded()
            throw error
        }
        try openWallet()
    }

    /// Throws if the command holds a PIN that the guard would not let through, before anything is spent on it.
    func admitPIN<Reply>(of command: Command<Reply>) throws {
        guard let pin = command.pin else { return }
        try explainingPINRefusal(command) { try pinGuard.admit(pin.digits, mayUseLastTry: mayUseLastTry) }
    }

    /// Runs `exchange`, which sends `command` and nothing else, under the PIN guard if the command holds a PIN.
    func guardingPIN<Reply>(of command: Command<Reply>, _ exchange: () throws -> Reply) throws -> Reply {
        guard let pin = command.pin else { return try exchange() }
        func isRejection(_ error: any Error) -> Bool {
            [.wrongPIN, .tooManyWrongPINs, .wrongCoinManagerPIN].contains(error.cardStatus)
        }
        return try explainingPINRefusal(command) {
            try pinGuard.send(pin.digits, mayUseLastTry: mayUseLastTry, isRejection: isRejection, exchange)
        }
    }

    /// Explains why the card shows no public key: the applet's count of wrong PINs outlives a reset.
    func explainingPINLock<Value>(_ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch  where error.cardStatus == .tooManyWrongPINs {
            guard (try? applets.send(CoinManager.triesLeft)) == 0, let error = error as? CardError else { throw error }
            throw error.asPINLock
        }
    }

    private var mayUseLastTry: Bool { forcedGuards.contains(.lastPinTry) }

    private func explainingPINRefusal<Reply, Value>(_ command: Command<Reply>, _ body: () throws -> Value) throws
        -> Value
    {
        do {
            return try body()
        } catch let refusal as PINGuard.Refusal {
            throw CardError(refusal, wrongPIN: command.application == .wallet ? .wrongPIN : .wrongCoinManagerPIN)
        }
    }
}

extension CardError {
    /// `wrongPIN` is what the card would have answered to a PIN that was kept from it.
    fileprivate init(_ refusal: PINGuard.Refusal, wrongPIN: StatusWord) {
        self.init(refusal)
        switch refusal.reason {
        case .wrong(let cause):
            status = cause.cardStatus
            details = (cause as? CardError)?.details ?? []
        case .rejectedBefore:
            details = [("code", wrongPIN.description)]
        case .lastTry:
            self = Guard.lastPinTry.refusal(
                because: "The card has one PIN try left, and a wrong PIN would cost its seed. No PIN was sent.")
        case .blocked:
            details = [("code", StatusWord.tooManyWrongPINs.description)]
        }
        triesLeft = refusal.triesLeft
        if triesLeft == 0 { self = asPINLock }
    }

    fileprivate var asPINLock: CardError {
        var error = self
        error.kind = .pinBlocked
        error.message = "The PIN is locked. Only ton.resetWallet unlocks the card, and it erases the seed."
        error.triesLeft = 0
        return error
    }
}
