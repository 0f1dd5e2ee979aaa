import LibCrypto
import SmartCard

/// Makes virtual TON cards, with the commands that the real factory sends.
package enum TonFactory {
    package enum Stage: String, CaseIterable, Sendable {
        case active
        case new
        case installed
        case blocked
    }

    package static let maxPINTries = Int(CoinManager.maxTries)

    /// The card with the sample activation data. Its chip id and its run of seeds are the same in every process.
    package static func sampleCard(_ stage: Stage) throws -> VirtualCard {
        card(try chip(stage, activationData: .sample, hasSeed: true, entropy: Array("cardpipe sample card".utf8)))
    }

    package static func card(_ stage: Stage, activationData: ActivationData, hasSeed: Bool, pinTries: Int) throws
        -> VirtualCard
    {
        let chip = try chip(stage, activationData: activationData, hasSeed: hasSeed, entropy: randomBytes(32))
        while chip.coinManager.triesLeft > pinTries { try? chip.wallet.verify(pin: []) }
        return card(chip)
    }

    private static func card(_ chip: TonChip) -> VirtualCard {
        VirtualCard(chip, uid: chip.coinManager.chipID.suffix(7))
    }

    static func chip(_ stage: Stage, activationData: ActivationData, hasSeed: Bool, entropy: [UInt8]) throws -> TonChip
    {
        let chip = try TonChip(entropy: entropy)
        func send(_ ins: UInt8, _ data: [UInt8] = []) throws {
            _ = try chip.wallet.process(WalletRequest(APDU(cla: 0xB0, ins: ins, data: data), isTorn: false))
        }
        if hasSeed { try chip.coinManager.generateSeed() }
        if stage != .installed {
            let cipher = BlockCipher.aes(key: Array(try Hash.sha256.digest(activationData.password)[..<16]))
            try send(0x91, cipher.encrypt(activationData.password, iv: activationData.initialVector))
            try send(0x94, cipher.encrypt(activationData.commonSecret, iv: activationData.initialVector))
            try send(0x96, activationData.serialNumber.utf8.map { $0 & 0x0F })
            try send(0x90)
        }
        if stage == .active || stage == .blocked {
            try send(0x92, activationData.password + activationData.initialVector)
        }
        if stage == .blocked { chip.wallet.state = .blocked }
        return chip
    }
}
