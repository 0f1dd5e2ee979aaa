import JSONRPC
import Passport
import SmartCard
import TonCard
import Vault

/// The one mapping from the errors of every layer to the wire.
extension RPCError {
    init(mapping error: any Error) {
        self =
            switch error {
            case let error as RPCError: error
            case let error as ReaderError: RPCError(error)
            case let error as WrongCard: RPCError(error)
            case let error as BadResponse: RPCError(error)
            case let error as TonError: RPCError(error)
            case let error as PassportError: RPCError(error)
            case let error as VaultError: RPCError(error)
            case let error as SecureChannel.Broken:
                RPCError(
                    .badResponse,
                    "The chip's answer was not under secure messaging, which ends it. Tap the document again.",
                    ["sw": error.bareStatus.map { "\($0)" }])
            case let error as FinalRemoval: RPCError(.cardRemoved, "The card left the reader. \(error.reason)")
            case let error as StorageError:
                RPCError(.storage, "\(error). Free some space, mend the permissions, or choose another --home.")
            default: RPCError(.internal, "\(error).")
            }
    }

    /// Adds whether the card may have changed, if this is an error that leaves it open.
    func withOutcome(mayHaveChanged: Bool = false, advice: String? = nil) -> RPCError {
        guard ErrorKind.ofWaiting.contains(kind) else { return self }
        var error = self
        error.data["outcome"] = mayHaveChanged ? "unknown" : "notDone"
        if let advice { error.message += " " + advice }
        return error
    }

    private init(_ error: ReaderError) {
        self =
            switch error {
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

    private init(_ error: WrongCard) {
        self =
            switch error {
            case .foreign(let expected, let status):
                RPCError(.wrongCard, "This is not a \(expected). Tap one instead.", ["sw": "\(status)"])
            case .another:
                RPCError(.wrongCard, "This card has another serial number than the one named. Tap the right card.")
            }
    }

    private init(_ error: BadResponse) {
        let problem =
            switch error {
            case .noStatusWord: "is too short to hold a status word"
            case .endless: "does not end"
            }
        self.init(.badResponse, "The card's answer \(problem). Tap it again, or try another reader.")
    }

    private init(_ error: PassportError) {
        let kind: ErrorKind =
            switch error.kind {
            case .wrongSecret: .wrongSecret
            case .cardError: .cardError
            case .badResponse: .badResponse
            case .corrupt: .corrupt
            }
        self.init(kind, error.message, ["sw": error.status.map { "\($0)" }])
    }

    private init(_ error: VaultError) {
        let kind: ErrorKind =
            switch error.kind {
            case .wrongPIN: .wrongPin
            case .lockedOut: .pinBlocked
            case .wrongPassword: .wrongSecret
            case .declined: .declined
            case .timeout: .timeout
            case .corrupt: .corrupt
            case .tooCostly: .refused
            case .unavailable: .unavailable
            }
        self.init(
            kind, error.message,
            ["triesLeft": error.triesLeft.map { JSON($0) }, "guard": kind == .refused ? "workFactor" : nil])
    }

    private init(_ error: TonError) {
        var data: JSONObject = [
            "sw": error.refusal.map { "\($0.status)" },
            "triesLeft": error.triesLeft.map { JSON($0) },
            "code": error.code.map(JSON.string),
            "cardInstruction": error.refusal.map { .string($0.instruction) },
            "apdu": error.refusal.map { .string($0.redactedAPDU) },
        ]
        let kind: ErrorKind
        switch error.kind {
        case .cardError: kind = .cardError
        case .wrongState: kind = .wrongState
        case .badResponse: kind = .badResponse
        case .wrongPIN: kind = .wrongPin
        case .pinBlocked: kind = .pinBlocked
        case .wrongSecret: kind = .wrongSecret
        case .missingKey: kind = .missingKey
        case .notFound: kind = .notFound
        case .alreadyExists: kind = .alreadyExists
        case .corrupt: kind = .corrupt
        case .refused(let name): (kind, data["guard"]) = (.refused, .string(name.rawValue))
        case .wrongKeyLength: (kind, data["param"]) = (.invalidParams, "newKey")
        }
        self.init(kind, error.message, data)
    }
}
