import Bytes
import LibCrypto
import SmartCard

/// Recovery data, which anyone who holds the card can read or erase.
extension TonCard {
    /// Whether the card holds recovery data.
    public func hasRecoveryData() throws -> Bool { try askWallet(Wallet.hasRecoveryData) }

    /// SHA-256 of the recovery data.
    public func recoveryDataHash() throws -> [UInt8] { try askWallet(Wallet.recoveryHash) }

    /// The length of the recovery data.
    public func recoveryDataLength() throws -> Int { try askWallet(Wallet.recoveryLength) }

    /// Erases the recovery data for good. It needs `expectedSerialNumber`.
    ///
    /// After a removal it erases only what it was sent to erase, or the zeros that a torn reset leaves of that.
    public func resetRecoveryData() throws {
        try Self.requireNamedCard(expectedSerialNumber, forcing: forcedGuards)
        try perform {
            let hash = try sealedHash()
            if progress.mayHaveCommitted, let hash, hash != progress.hashOfErasedData {
                let zeros = [UInt8](repeating: 0, count: try recoveryDataLength())
                guard try hash == Hash.sha256.digest(zeros) else { throw Self.mayHaveBeenRefilled }
            }
            progress.hashOfErasedData = hash
            try committing { try send(Wallet.resetRecoveryData) }
        }
    }

    /// Stores up to 2,048 bytes on a card that has none. Anyone who holds the card can read them.
    public func addRecoveryData(_ data: [UInt8]) throws {
        try CardError.check(data.count, of: "data", isIn: Sizes.recoveryData)
        try perform {
            try openWallet()
            let hash = try Hash.sha256.digest(data)
            if progress.mayHaveCommitted, try hasRecoveryData(), try recoveryDataHash() == hash { return }
            try each(of: data.pieces(of: Sizes.piece), Stage("writingRecoveryData", "Writing the recovery data")) {
                index, piece in
                try send(Wallet.recoveryPiece(piece, isFirst: index == 0))
            }
            try committing { try send(Wallet.sealRecoveryData(hash: hash)) }
        }
    }

    /// Reads the recovery data, and checks it against its hash.
    public func recoveryData() throws -> [UInt8] {
        try perform {
            let data = try read(
                recoveryDataLength(), Stage("readingRecoveryData", "Reading the recovery data"), Wallet.recoveryPiece)
            guard try Hash.sha256.digest(data) == recoveryDataHash() else {
                throw CardError(.corrupt, "The recovery data does not match its hash. Lift the card and read it again.")
            }
            return data
        }
    }

    private func sealedHash() throws -> [UInt8]? {
        do { return try recoveryDataHash() } catch  where error.cardStatus == .noRecoveryData { return nil }
    }

    private func askWallet<Reply>(_ command: Command<Reply>) throws -> Reply {
        try perform {
            try openWallet()
            return try send(command)
        }
    }
}
