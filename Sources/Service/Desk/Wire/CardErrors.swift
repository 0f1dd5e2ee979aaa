import JSON
import JSONRPC
import SmartCard

extension ReaderError: WireError {
    package var rpcError: RPCError {
        switch self {
        case .noService:
            RPCError(
                .noService,
                "The PC/SC service is not running. Install pcscd and start it (sudo systemctl start pcscd), "
                    + "or try cardpipe --simulate ton.")
        case .serviceStuck:
            RPCError(.noService, "The PC/SC service does not answer. Restart it: sudo systemctl restart pcscd.")
        case .accessDenied:
            RPCError(
                .accessDenied,
                "pcscd denied access, as polkit makes it do for remote sessions and services. Allow this user "
                    + "org.debian.pcsc-lite.access_pcsc and org.debian.pcsc-lite.access_card in a polkit rule.")
        case .cardBusy:
            RPCError(
                .cardBusy,
                "The card is held by another program, such as gpg's scdaemon, or by a command that its reader "
                    + "has not answered. Close that program or tap the card again.")
        case .cardRemoved:
            RPCError(.cardRemoved, "The card left the reader and did not come back in time.")
        case .failed(let reason):
            RPCError(.internal, "PC/SC failed: \(reason) Plug the reader in again and retry.")
        }
    }
}

extension FinalRemoval: WireError {
    package var rpcError: RPCError { RPCError(.cardRemoved, "The card left the reader. \(reason)") }
}

extension WrongCard: WireError {
    package var rpcError: RPCError {
        switch self {
        case .foreign(let expected, let status):
            RPCError(.wrongCard, "This is not a \(expected). Tap one instead.", ["sw": "\(status)"])
        case .another:
            RPCError(.wrongCard, "This card has another serial number than the one named. Tap the right card.")
        }
    }
}

extension BadResponse: WireError {
    package var rpcError: RPCError {
        let problem =
            switch self {
            case .noStatusWord: "is too short to hold a status word"
            case .endless: "does not end"
            }
        return RPCError(.badResponse, "The card's answer \(problem). Tap it again, or try another reader.")
    }
}

extension PINGuard.Refusal: WireError {
    package var rpcError: RPCError {
        let tries = triesLeft.map { JSON($0) }
        return switch reason {
        case _ where triesLeft == 0, .blocked: RPCError(.pinBlocked, message, ["triesLeft": 0])
        case .wrong, .rejectedBefore: RPCError(.wrongPin, message, ["triesLeft": tries])
        case .lastTry: RPCError(.refused, message, ["guard": "lastPinTry", "triesLeft": tries])
        }
    }
}
