import Desk
import JSONRPC
import Passport

extension SecureChannel.Broken: WireError {
    package var rpcError: RPCError {
        RPCError(
            .badResponse, "The chip's answer was not under secure messaging, which ends it. Tap the document again.",
            ["sw": bareStatus.map { "\($0)" }])
    }
}
