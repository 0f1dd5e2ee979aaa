import Glibc
import LibCrypto
import Posix

/// Keys that only this machine's TPM 2.0 can use, with PINs that it enforces itself.
package final class TPMBackend: KeyBackend {
    private let provider: TPMProvider
    private let address: TPMAddress
    /// A key's PIN never changes, so one that was wrong is not sent again, however often a host asks.
    /// They are kept as bytes, because strings that the TPM tells apart can be equal to Swift.
    private var rejectedPINs: [[UInt8]: Set<[UInt8]>] = [:]

    /// Throws `unavailable`, with the reason, if there is no TPM to be had.
    package init(at address: TPMAddress) throws(VaultError) {
        if !address.isExplicit, access(TPMAddress.device, R_OK | W_OK) != 0 {
            throw VaultError(
                .unavailable,
                SystemError().isMissingFile
                    ? "This machine has no TPM 2.0: \(TPMAddress.device) is absent."
                    : "This user may not open \(TPMAddress.device). Add it to the group tss, and log in again.")
        }
        do {
            provider = try TPMProvider()
            self.address = address
        } catch {
            throw VaultError(
                .unavailable,
                error.providerCode == nil
                    ? "OpenSSL has no tpm2 provider. Install it: sudo apt install tpm2-openssl."
                    : "The TPM does not answer. Check TPM2OPENSSL_TCTI, if it is set.")
        }
    }

    var triesLeft: Int? { TPMProperties.triesLeft(at: address) }

    /// With an owner password the provider loads, and then makes no key. Any other failure may pass, and must not send
    /// new keys into software.
    func checkOwnerPassword() throws(VaultError) {
        // The provider may have been given the password, or a parent that needs none.
        guard TPMProperties.hasOwnerPassword(at: address), (try? provider.generate(pin: nil)) == nil else { return }
        throw VaultError(.unavailable, "The TPM has an owner password, which cannot be used here.")
    }

    package func createKey(pin: String?) throws -> (blob: [UInt8], publicKey: P256PublicKey) {
        do { return try provider.generate(pin: pin) } catch let error as CryptoError { throw explain(error) }
    }

    package func sign(digest: [UInt8], blob: [UInt8], pin: String?) throws -> [UInt8] {
        try use(blob, pin) { key throws(CryptoError) in try key.sign(digest: digest, of: .sha256) }
    }

    package func agree(with peer: P256PublicKey, blob: [UInt8], pin: String?) throws -> [UInt8] {
        let secret = try use(blob, pin) { key throws(CryptoError) in try key.agree(with: peer) }
        return repeatElement(0, count: max(0, 32 - secret.count)) + secret
    }

    /// Loads the key for one operation only: a TPM may have room for as few as three.
    private func use(_ blob: [UInt8], _ pin: String?, _ body: (PrivateKey) throws(CryptoError) -> [UInt8]) throws
        -> [UInt8]
    {
        if let pin, rejectedPINs[blob]?.contains(Array(pin.utf8)) == true {
            throw wrongPIN("The TPM has rejected this PIN before, so it was not sent.")
        }
        do {
            return try body(provider.load(blob, pin: pin))
        } catch {
            if let pin, error.providerCode == TPMProvider.Code.wrongPIN {
                rejectedPINs[blob, default: []].insert(Array(pin.utf8))
            }
            throw explain(error)
        }
    }

    private func explain(_ error: CryptoError) -> VaultError {
        switch error.providerCode {
        case TPMProvider.Code.wrongPIN:
            wrongPIN("The PIN is wrong.")
        case TPMProvider.Code.lockout:
            VaultError(
                .lockedOut,
                "The TPM is in lockout after too many wrong PINs, for every key and program on this machine. "
                    + "Wait for it to recover, or have the machine's owner run tpm2_dictionarylockout --clear-lockout.",
                triesLeft: 0)
        case TPMProvider.Code.foreignKey:
            VaultError(
                .unavailable,
                "This key belongs to another machine's TPM, or the TPM has been cleared. Restore a backup.")
        case let code:
            VaultError(
                .unavailable,
                "The TPM failed\(code.map { " with code \($0)" } ?? ""). It may be gone, or have an owner password."
            )
        }
    }

    private func wrongPIN(_ message: String) -> VaultError {
        let tries = triesLeft
        let warning = tries.map { "Tries left: \($0). After those" } ?? "After as few as three wrong PINs"
        return VaultError(
            .wrongPIN, "\(message) \(warning) the TPM goes into lockout, for the whole machine.", triesLeft: tries)
    }
}
