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
        case .noLibrary:
            RPCError(
                .noService,
                "Readers need libpcsclite, which is not installed. Run: sudo apt install pcscd libpcsclite1 "
                    + "(on Fedora and RHEL: sudo dnf install pcsc-lite).")
        case .serviceStuck:
            RPCError(.noService, "The PC/SC service does not answer. Restart it: sudo systemctl restart pcscd.")
        case .versionMismatch:
            RPCError(
                .noService,
                "pcscd and this program's libpcsclite are versions that do not match, as happens in a container that "
                    + "uses its host's pcscd. Install the same version of pcsc-lite for both.")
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
        case .noAnswer(let words):
            RPCError(.readerError, "The reader failed. \(words) Plug it in again, or try another.")
        case .unsupported:
            RPCError(.unavailable, "The reader's driver does not support this.")
        case .cardFile(let message):
            RPCError(.readerError, message)
        case .failed(let reason):
            RPCError(.internal, "PC/SC failed: \(reason) Plug the reader in again and retry.")
        }
    }
}

extension Interruption: WireError {
    package var rpcError: RPCError {
        switch self {
        case .removal:
            RPCError(.cardRemoved, "The card left the reader and did not come back in time.")
        case .fault(let words):
            RPCError(
                .readerError,
                "The card is still there, but exchanges with it fail even after a reset. \(words) "
                    + "Plug the reader in again, or try another.")
        }
    }
}

extension FinalInterruption: WireError {
    package var rpcError: RPCError {
        switch cause {
        case .removal:
            RPCError(.cardRemoved, "The card left the reader. \(reason)")
        case .fault(let words):
            RPCError(
                .readerError, "An exchange failed, and the card, which is still there, was reset. \(words) \(reason)")
        }
    }
}

extension Undeliverable: WireError {
    package var rpcError: RPCError {
        switch self {
        case .tooLong(let bytes):
            RPCError(.readerError, "This reader cannot carry a command of \(bytes) bytes, so it was not sent.")
        case .forStorageTag:
            RPCError(
                .readerError,
                "This is a storage tag, which takes no ISO command, so none was sent. "
                    + "The reader reads and writes it with commands of class FF.")
        }
    }
}

extension CardError: WireError {
    package var rpcError: RPCError {
        let (wireKind, members) = kind.onTheWire
        let common: JSONObject = ["sw": status.map { "\($0)" }, "triesLeft": triesLeft.map { JSON($0) }]
        let own = JSONObject(details.map { ($0.name, .string($0.value)) })
        return RPCError(wireKind, message, common.merging(own).merging(members))
    }
}

extension CardError.Kind {
    fileprivate var onTheWire: (kind: ErrorKind, members: JSONObject) {
        switch self {
        case .declined: (.cardError, [:])
        case .wrongState(let state): (.wrongState, ["state": .string(state.rawValue)])
        case .badResponse: (.badResponse, [:])
        case .wrongPIN: (.wrongPin, [:])
        case .pinBlocked: (.pinBlocked, [:])
        case .wrongSecret(let name): (.wrongSecret, ["param": .string(name)])
        case .missingKey: (.missingKey, [:])
        case .notFound: (.notFound, [:])
        case .alreadyExists: (.alreadyExists, [:])
        case .corrupt: (.corrupt, [:])
        case .storage: (.storage, [:])
        case .unavailable: (.unavailable, [:])
        case .missedTouch: (.timeout, ["reason": "touch"])
        case .guarded(let check): (.refused, ["guard": .string(check.name)])
        case .badParam(let name): (.invalidParams, ["param": .string(name)])
        case .tooLong(let name, let bytes, let maxBytes):
            (.invalidParams, ["param": .string(name), "bytes": JSON(bytes), "maxBytes": JSON(maxBytes)])
        }
    }
}

extension ReaderControl.Failure: WireError {
    package var rpcError: RPCError {
        switch self {
        case .escapeRefused:
            RPCError(
                .unavailable,
                "libccid does not let escapes through. Set bit 0x0001 of ifdDriverOptions in /etc/libccid_Info.plist, "
                    + "and restart pcscd.")
        case .unknownCode:
            RPCError(
                .unavailable, "The reader's driver does not know this control code. reader.info lists its features.")
        case .noSignals:
            RPCError(.unavailable, "Only ACS's ACR122U, ACR1252U and ACR1552U are known to beep and light up.")
        case .signalRefused:
            RPCError(.readerError, "The reader refused the signal.")
        }
    }
}

/// These end a request at once, so they must not read as a prompt for a tap.
extension WrongCard: WireError {
    package var rpcError: RPCError {
        switch self {
        case .foreign(let expected, let status):
            RPCError(
                .wrongCard, "This is not a \(expected).", ["sw": "\(status)", "application": .string(expected.id)])
        case .storageTag:
            RPCError(.wrongCard, "This is a storage tag, such as a sticker. It has only memory, and no applications.")
        case .another:
            RPCError(.wrongCard, "This card has another serial number or UID than the one that the request names.")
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
