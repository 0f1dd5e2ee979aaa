import Bytes
import LibCrypto
import SmartCard

/// Recovery data, which anyone who holds the card can read or erase.
extension TonCard {
    package func hasRecoveryData() throws -> Bool { try askWallet(Wallet.hasRecoveryData) }
    package func recoveryDataHash() throws -> [UInt8] { try askWallet(Wallet.recoveryHash) }
    package func recoveryDataLength() throws -> Int { try askWallet(Wallet.recoveryLength) }

    /// After a removal it erases only what it was sent to erase, or the zeros that a torn reset leaves of that.
    package func resetRecoveryData() throws {
        let hash = try sealedHash()
        if operation.mayHaveCommitted, let hash, hash != operation.doomedRecoveryHash {
            let zeros = [UInt8](repeating: 0, count: try recoveryDataLength())
            guard try hash == Hash.sha256.digest(zeros) else { throw Self.mayHaveBeenRefilled }
        }
        operation.doomedRecoveryHash = hash
        try committing { try send(Wallet.resetRecoveryData) }
    }

    package func addRecoveryData(_ data: [UInt8]) throws {
        try openWallet()
        let hash = try Hash.sha256.digest(data)
        if operation.mayHaveCommitted, try hasRecoveryData(), try recoveryDataHash() == hash { return }
        try each(of: data.pieces(of: Sizes.piece), "Writing the recovery data") { index, piece in
            try send(Wallet.recoveryPiece(piece, isFirst: index == 0))
        }
        try committing { try send(Wallet.sealRecoveryData(hash: hash)) }
    }

    package func recoveryData() throws -> [UInt8] {
        let data = try read(recoveryDataLength(), "Reading the recovery data", Wallet.recoveryPiece)
        guard try Hash.sha256.digest(data) == recoveryDataHash() else {
            throw TonError(.corrupt, "The recovery data does not match its hash. Lift the card and read it again.")
        }
        return data
    }

    private func sealedHash() throws -> [UInt8]? {
        do { return try recoveryDataHash() } catch  where error.cardStatus == .noRecoveryData { return nil }
    }

    private func askWallet<Reply>(_ command: Command<Reply>) throws -> Reply {
        try openWallet()
        return try send(command)
    }
}
