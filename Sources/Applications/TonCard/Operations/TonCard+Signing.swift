import SmartCard

/// Ed25519 with the card's seed. A nil index is the default path, whose index is 0.
extension TonCard {
    package func publicKey(index: Int?) throws -> [UInt8] {
        try openWallet()
        return try explainingPINLock { try send(Wallet.publicKey(index: index)) }
    }

    /// One verification covers one signature, and does not outlast the card's power.
    package func verify(_ pin: PIN) throws {
        try openWalletForPIN()
        try send(Wallet.verifyPIN(pin))
        link.connection.keepPowered(for: .seconds(30))
    }

    package func sign(_ message: [UInt8], index: Int?, pin: PIN) throws -> [UInt8] {
        try verify(pin)
        return try signVerified(message, index: index)
    }

    /// Signs on the strength of an earlier `verify`.
    package func sign(_ message: [UInt8], index: Int?) throws -> [UInt8] {
        try withoutResuming(because: "It has forgotten its PIN. ton.verifyPinAndSign gets over that.") {
            try openWallet()
            return try signVerified(message, index: index)
        }
    }

    private func signVerified(_ message: [UInt8], index: Int?) throws -> [UInt8] {
        link.connection.keepPowered(for: nil)
        let signature = try send(Wallet.sign(message, index: index))
        pinGuard.endVerification()
        return signature
    }
}
