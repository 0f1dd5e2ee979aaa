import Desk
import JSONRPC
import Passport

extension PassportError: WireError {
    package var rpcError: RPCError {
        let wireKind: ErrorKind =
            switch kind {
            case .wrongSecret: .wrongSecret
            case .cardError: .cardError
            case .badResponse: .badResponse
            case .corrupt: .corrupt
            }
        return RPCError(wireKind, message, ["sw": status.map { "\($0)" }])
    }
}

extension SecureChannel.Broken: WireError {
    package var rpcError: RPCError {
        RPCError(
            .badResponse, "The chip's answer was not under secure messaging, which ends it. Tap the document again.",
            ["sw": bareStatus.map { "\($0)" }])
    }
}
