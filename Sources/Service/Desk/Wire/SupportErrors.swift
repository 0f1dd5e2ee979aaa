import Encryption
import JSONRPC
import Keyring
import Pinentry
import Store

extension StoreError: WireError {
    package var rpcError: RPCError {
        switch self {
        case .inaccessible: RPCError(.storage, message)
        case .unreadable: RPCError(.corrupt, message)
        }
    }
}

extension DecryptionError: WireError {
    package var rpcError: RPCError {
        switch kind {
        case .wrongPassword: RPCError(.wrongSecret, message, ["param": "password"])
        case .otherKey: RPCError(.wrongSecret, message, ["param": "key"])
        case .unfitKey: .invalidParam("key", message)
        case .corrupt: RPCError(.corrupt, message)
        case .tooCostly: RPCError(.refused, message, ["guard": "workFactor"])
        }
    }
}

extension KeyringError: WireError {
    package var rpcError: RPCError { RPCError(.unavailable, message) }
}

extension Pinentry.Failure: WireError {
    package var rpcError: RPCError {
        switch self {
        case .declined:
            RPCError(.declined, "The user declined to enter the PIN.")
        case .timeout:
            RPCError(
                .timeout, "Nobody entered the PIN in \(Pinentry.timeout) s. Call again when the user is there.",
                ["reason": "pin"])
        case .notUTF8:
            RPCError(.wrongPin, "The PIN that was entered is not UTF-8. No try was spent.")
        case .cannotStart(let cause):
            RPCError(
                .unavailable, "pinentry cannot be started: \(cause). Install one, or name it in CARDPIPE_PINENTRY.")
        case .nowhereToAsk(.noTerminal):
            RPCError(
                .unavailable,
                "pinentry has no terminal or display to ask on. Run this in a terminal, or set DISPLAY and install a graphical pinentry."
            )
        case .nowhereToAsk(.inBackground):
            RPCError(
                .unavailable,
                "This is a background job, so a PIN typed on its terminal would go to the shell. "
                    + "Run it in the foreground, or set DISPLAY and install a graphical pinentry.")
        case .nowhereToAsk(.notInLineMode):
            RPCError(
                .unavailable,
                "Another program, such as an editor, is reading the terminal, and would get the PIN. "
                    + "Run this from a shell, or set DISPLAY and install a graphical pinentry.")
        case .failed:
            RPCError(
                .unavailable,
                "pinentry failed. Check TERM and the window's size, or choose another in CARDPIPE_PINENTRY.")
        }
    }
}

extension RPCError {
    package static let unattended = RPCError(
        .cancelled,
        "The input ended while the request waited for a person. Keep stdin open until the answer comes, "
            + "or use `cardpipe call`, which waits for the tap.")
}
