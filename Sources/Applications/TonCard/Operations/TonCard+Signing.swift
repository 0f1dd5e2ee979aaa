import SmartCard

/// Ed25519 with the card's seed. A nil index is the default path, whose index is 0.
extension TonCard {
    /// The Ed25519 public key at m/44'/396'/0'/0'/index'. A nil index is the default path, whose index is 0.
    public func publicKey(index: Int?) throws -> [UInt8] {
        try CardError.check(index, of: "index", isIn: Sizes.hdIndex)
        return try perform {
            try openWallet()
            return try explainingPINLock { try send(Wallet.publicKey(index: index)) }
        }
    }

    /// Verifies the PIN. That covers one signature, and does not outlast the card's power.
    public func verify(_ pin: PIN) throws {
        try perform {
            try openWalletForPIN()
            try send(Wallet.verifyPIN(pin))
            connection.keepPowered(for: .seconds(30))
        }
    }

    /// Verifies the PIN, and signs the message itself: up to 178 bytes, or 189 with a nil index.
    public func sign(_ message: [UInt8], index: Int?, pin: PIN) throws -> [UInt8] {
        try Self.check(message, index: index)
        return try perform {
            try verify(pin)
            return try signVerified(message, index: index)
        }
    }

    /// Signs on the strength of an earlier `verify`.
    public func sign(_ message: [UInt8], index: Int?) throws -> [UInt8] {
        try Self.check(message, index: index)
        return try perform {
            try withoutResuming(because: "It has forgotten its PIN. ton.verifyPinAndSign gets over that.") {
                try openWallet()
                return try signVerified(message, index: index)
            }
        }
    }

    private static func check(_ message: [UInt8], index: Int?) throws(CardError) {
        try CardError.check(message.count, of: "message", isIn: index == nil ? Sizes.message : Sizes.messageWithIndex)
        try CardError.check(index, of: "index", isIn: Sizes.hdIndex)
    }

    private func signVerified(_ message: [UInt8], index: Int?) throws -> [UInt8] {
        connection.keepPowered(for: nil)
        let signature = try send(Wallet.sign(message, index: index))
        pinGuard.endVerification()
        return signature
    }
}
