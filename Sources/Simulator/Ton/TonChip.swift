import Bytes
import JSON
import SmartCard

/// The TON Labs card's runtime: it selects one of the two applications and hands it the commands.
package final class TonChip: PersistentChip {
    private enum Selection {
        case wallet
        case coinManager
    }

    package static let kind = "ton"
    static let walletID = Hex.literal("31313232333334343535363600")
    private static let coinManagerID = Hex.literal("A000000151000000")
    private static let shortestID = 5

    let coinManager: CoinManager
    let wallet: WalletApplet
    private var selection: Selection?

    /// A card as it reaches the factory. Its chip id and its seeds all follow from `entropy`.
    init(entropy: [UInt8]) throws {
        coinManager = try CoinManager(entropy: entropy)
        wallet = try WalletApplet(coinManager: coinManager)
    }

    package init(memory: JSON) throws {
        coinManager = try CoinManager(memory: memory.member("coinManager"))
        wallet = try WalletApplet(memory: memory.member("wallet"), coinManager: coinManager)
    }

    package var memory: JSONObject { ["coinManager": coinManager.memory, "wallet": wallet.memory] }

    package func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        try require(!command.isExtended, else: .wrongLength)
        if command.cla == 0x00, command.ins == 0xA4 {
            try select(command)
            return ResponseAPDU()
        }
        switch selection {
        case .wallet: return ResponseAPDU(try wallet.process(WalletRequest(command, isTorn: tearing)))
        case .coinManager: return ResponseAPDU(tearing ? [] : try coinManager.process(command))
        case nil: throw Failure(0x6999)
        }
    }

    package func losePower() {
        selection = nil
        coinManager.forgetVerification()
    }

    private func select(_ command: APDU) throws(Failure) {
        func names(_ id: [UInt8]) -> Bool { command.data.count >= Self.shortestID && id.starts(with: command.data) }

        if command.p1 == 0x04, names(Self.walletID) {
            selection = coinManager.hasSeed ? .wallet : nil
            try require(coinManager.hasSeed, else: 0x6F02)
        } else if command.p1 == 0x04, command.data.isEmpty || names(Self.coinManagerID) {
            selection = .coinManager
            coinManager.forgetVerification()
        } else {
            // Java Card hands any other SELECT to the selected applet, and the wallet accepts them all.
            try require(selection == .wallet, else: .fileNotFound)
        }
    }
}
