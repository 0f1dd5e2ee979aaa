import JSONRPC
import Vault

extension VaultError: WireError {
    package var rpcError: RPCError {
        var data: JSONObject = ["triesLeft": triesLeft.map { JSON($0) }]
        let wireKind: ErrorKind
        switch kind {
        case .wrongPIN: wireKind = .wrongPin
        case .lockedOut: wireKind = .pinBlocked
        case .wrongPassword: wireKind = .wrongSecret
        case .declined: wireKind = .declined
        case .timeout: wireKind = .timeout
        case .corrupt: wireKind = .corrupt
        case .unavailable: wireKind = .unavailable
        case .tooCostly: (wireKind, data["guard"]) = (.refused, "workFactor")
        }
        return RPCError(wireKind, message, data)
    }
}

extension StorageError: WireError {
    package var rpcError: RPCError {
        RPCError(.storage, "\(self). Free some space, mend the permissions, or choose another --home.")
    }
}
