import Desk
import JSON
import JSONRPC
import Vault

extension VaultError: WireError {
    package var rpcError: RPCError {
        var data: JSONObject = ["triesLeft": triesLeft.map { JSON($0) }]
        let wireKind: ErrorKind
        switch kind {
        case .wrongPIN: wireKind = .wrongPin
        case .lockedOut: wireKind = .pinBlocked

        case .notFound: wireKind = .notFound
        case .alreadyExists: wireKind = .alreadyExists
        case .corrupt: wireKind = .corrupt
        case .unavailable: wireKind = .unavailable
        case .unprotected:
            wireKind = .unavailable
            data["param"] = "pin"
        }
        return RPCError(wireKind, message, data)
    }
}
