import SmartCard

/// Commands to one card: which application is selected, and what was sent. It applies no guard.
final class AppletSelection {
    private enum Selection {
        case unknown
        case wallet
        /// The wallet refused its selection for want of a seed, and nothing is selected.
        case seedless
        case coinManager
    }

    let connection: CardConnection
    private var selection = Selection.unknown

    /// The name of the command that was sent last, if its answer never came.
    private(set) var unanswered: String?

    init(connection: CardConnection) { self.connection = connection }

    func forgetSelection() { selection = .unknown }

    /// Selects the wallet, and returns false for a card that hides it because it has no seed.
    func selectWalletIfSeeded() throws -> Bool {
        if selection == .unknown || selection == .coinManager {
            selection = try select(Wallet.select, allowing: .noSeed) == .success ? .wallet : .seedless
        }
        return selection == .wallet
    }

    func selectWallet() throws {
        guard try !selectWalletIfSeeded() else { return }
        try Wallet.select.reply(from: (Wallet.select.apdu, ResponseAPDU(status: .noSeed)))
    }

    /// Sends a command to its application, with `trailer` after its payload.
    func exchange<Reply>(_ command: Command<Reply>, trailer: [UInt8] = []) throws -> (sent: APDU, answer: ResponseAPDU)
    {
        switch (command.application, selection) {
        case (.wallet, _):
            try selectWallet()
        case (.coinManager, .coinManager):
            break
        case (.coinManager, _):
            _ = try select(CoinManager.select)
            selection = .coinManager
        }
        var apdu = command.apdu
        apdu.data += trailer
        return (apdu, try transmit(apdu, as: command))
    }

    func send<Reply>(_ command: Command<Reply>) throws -> Reply { try command.reply(from: exchange(command)) }

    private func select(_ command: Command<Void>, allowing other: StatusWord? = nil) throws -> StatusWord {
        selection = .unknown
        let status = try transmit(command.apdu, as: command).status
        guard status == .success || status == other else {
            throw WrongCard.foreign(expected: TonCard.name, status: status)
        }
        return status
    }

    private func transmit<Reply>(_ apdu: APDU, as command: Command<Reply>) throws -> ResponseAPDU {
        let transmission = CardCommand(command.name, apdu.encoded, effect: command.effect, advice: command.advice)
        unanswered = nil
        do {
            // A protected command spends its sault, so sending it again with another Le could only fail.
            return try connection.exchange(transmission, correctingLength: !command.isProtected)
        } catch {
            if !(error is Cancelled) { unanswered = command.name }
            throw error
        }
    }
}
