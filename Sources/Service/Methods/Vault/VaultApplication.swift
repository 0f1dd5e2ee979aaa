import Desk
import JSON
import JSONRPC
import Pinentry
import Vault

/// Keys that stay on this machine, and backups that open on any.
struct VaultApplication: Application {
    static let name = "vault"
    static var notifications: [JSON] { [VaultPINs.presenceRequested.description] }

    private let keys: DeviceKeys

    init(_ environment: Environment) {
        keys = DeviceKeys(in: environment.home, tpmAddress: environment.machine.tpmAddress)
    }

    var operations: [Operation] { VaultMethods(keys: keys).operations }
    var keyHolder: (any KeyHolder)? { VaultKeys(keys: keys) }
    var findings: [Finding] { [tpm, pinentry] }
    var homeProblem: String? { keys.shelf.problem }

    private var tpm: Finding {
        guard let reason = keys.status.reason else { return Finding(.ok, "TPM", "usable") }
        return Finding(.note, "TPM", "\(reason) New vault keys go into software.")
    }

    private var pinentry: Finding {
        do {
            _ = try Pinentry {}
            return Finding(.ok, "pinentry", "usable")
        } catch {
            let problem = RPCError(mapping: error).message
            return Finding(.note, "pinentry", "\(problem) Only presence keys and --ask-pin pinentry need it.")
        }
    }
}
