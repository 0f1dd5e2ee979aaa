import Bytes
import Desk
import JSONRPC
import Simulator
import TonCard

/// Recovery data that is safe to leave where anyone can read it. Its scrypt takes a second, so no card is held for that.
extension TonMethods {
    private static let exampleAddress = String(repeating: "11", count: 32)
    private static let exampleKey = String(repeating: "22", count: 32)

    var recoveryRecord: [Operation] { [storeRecoveryRecord, readRecoveryRecord] }

    private var storeRecoveryRecord: Operation {
        let address = Param(
            "multisigAddress", Params.multisigAddress, "The wallet's raw address, with or without 0: in front.",
            example: .string(Self.exampleAddress))
        let publicKey = Param(
            "surfPublicKey", .hex(bytes: 32), "The public key of the wallet's other custodian, such as the Surf app.",
            example: .string(Self.exampleKey))
        return phased(
            "storeRecoveryRecord",
            "Checks the card's activation data, and stores it with a wallet's address as recovery data, under a password.",
            params: infos(address, publicKey, Params.password(), Params.commonSecret, VaultParams.password.newSecret),
            returns: .done, errors: [.alreadyExists, .wrongSecret, .refused, .corrupt, .storage]
        ) { arguments, call in
            let record = RecoveryRecord(
                multisigAddress: try address.value(in: arguments), surfPublicKey: try publicKey.value(in: arguments),
                authenticationPassword: try Params.password().value(in: arguments),
                commonSecret: try Params.commonSecret.value(in: arguments))
            let password = try VaultParams.password.value(in: arguments)
            return .prepare(on: Self.queue) { _ in
                let key = try record.macKey
                let sealed = try record.sealed(password: password)
                return .tap { tap in
                    let card = call.card(in: tap)
                    try card.checkActivationData(giving: key)
                    try card.addRecoveryData(sealed)
                    return .done(Shape.done.encode(()))
                }
            }
        }
    }

    private var readRecoveryRecord: Operation {
        let sample = ActivationData.sample
        let restoresKey = Param("restoreKey", .boolean, "Also store the card's MAC key.").defaulting(to: false)
        let result = Shape<RecoveryRecord>.envelope(
            Field("multisigAddress", .hex(bytes: 32, example: Self.exampleAddress), nil, \.multisigAddress),
            Field("surfPublicKey", .hex(bytes: 32, example: Self.exampleKey), nil, \.surfPublicKey),
            Field(
                "authenticationPassword", .hex(bytes: 128, example: sample.password.hex), nil, \.authenticationPassword),
            Field("commonSecret", .hex(bytes: 32, example: sample.commonSecret.hex), nil, \.commonSecret))
        return phased(
            "readRecoveryRecord", "Reads the recovery record back, on any machine.",
            params: infos(VaultParams.password, restoresKey), returns: result,
            errors: [.notFound, .wrongSecret, .corrupt, .refused, .storage, .unavailable]
        ) { [keys] arguments, call in
            let password = try VaultParams.password.value(in: arguments)
            let restoresKey = try restoresKey.value(in: arguments)
            return .tap { tap in
                let card = call.card(in: tap)
                let sealed = try card.recoveryData()
                let owner = restoresKey ? try card.identify() : nil
                return .finish(on: Self.queue) { request in
                    let record = try RecoveryRecord(sealed: sealed, password: password)
                    if let owner {
                        try keys.create(record.macKey, for: owner, forcing: call.forced, request: request)
                    }
                    return .done(result.encode(record))
                }
            }
        }
    }
}
