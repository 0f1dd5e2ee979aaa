import Desk
import JSON
import JSONRPC
import Keyring
import Pinentry
import Vault

/// Keys that stay on this machine, and backups that open on any.
struct VaultApplication: Application {
    static let name = "vault"
    static var notifications: [JSON] { [VaultPINs.presenceRequested.description] }

    private static let tpmAddress = TPMAddress.fromEnvironment()

    static func prepareProcess() { _ = tpmAddress }

    private let keys: DeviceKeys

    init(_ environment: Environment) {
        let machine = environment.machine
        // A simulation leaves the machine's own TPM alone, but may use one that it is pointed to.
        let mayUseTPM = machine.access == .full || (machine.access == .simulated && Self.tpmAddress.isExplicit)
        keys = DeviceKeys(
            in: environment.home, tpmAddress: mayUseTPM ? Self.tpmAddress : nil, keyring: machine.keyring,
            isSimulated: machine.isSimulated)
    }

    var operations: [Operation] { VaultMethods(keys: keys).operations }
    var keyHolder: (any KeyHolder)? { VaultKeys(keys: keys) }
    var findings: [Finding] { [tpm, keyring, pinentry] + storedKeys }
    var homeProblem: String? { keys.store.problem }

    private var tpm: Finding { keys.whyNoTPM.map { Finding(.note, "TPM", $0) } ?? Finding(.ok, "TPM", "usable") }

    private var keyring: Finding {
        guard !keys.isSimulated else { return Finding(.ok, "keyring", "not used in a simulation") }
        do {
            try keys.keyring.checkUsable {}
            return Finding(.ok, "keyring", "usable")
        } catch KeyringError.absent(let absence) {
            let remedy =
                keys.whyNoTPM == nil
                ? "" : " A new vault key needs a PIN: cardpipe call vault.createKey name=NAME asks for one."
            return Finding(.note, "keyring", KeyringError.absent(absence).message + remedy)
        } catch {
            return Finding(.note, "keyring", RPCError(mapping: error).message)
        }
    }

    private var storedKeys: [Finding] {
        let stored = (try? keys.store.list().keys) ?? []
        let inClear = stored.filter(\.liesInClear).map {
            Finding(
                .note, "vault:\($0.name)", "It lies in clear. Make another key without a backend, and delete this one.")
        }
        guard !keys.isSimulated else { return inClear }
        let sealed = stored.compactMap { key in key.wrappingKeyID.map { ("vault:\(key.name)", $0) } }
        return inClear + Finding.ofLostWrappingKeys(sealed, in: keys.keyring, remedy: "Nothing else opens this key.")
    }

    private var pinentry: Finding {
        do {
            _ = try Pinentry(on: Pinentry.workersTerminal) {}
            return Finding(.ok, "pinentry", "usable")
        } catch {
            let problem = RPCError(mapping: error).message
            return Finding(.note, "pinentry", "\(problem) Only presence keys and --ask-pin pinentry need it.")
        }
    }
}
