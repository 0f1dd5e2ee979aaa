import Bytes
import JSONRPC
import Simulator
import TonCard

extension TonMethods {
    /// Recovery data that is safe to leave where anyone can read it.
    var recoveryRecord: [Operation] {
        let address = String(repeating: "11", count: 32)
        let key = String(repeating: "22", count: 32)
        let record = Shape<RecoveryRecord>.envelope(
            Field("multisigAddress", .hex(bytes: 32, example: address), nil, \.multisigAddress),
            Field("surfPublicKey", .hex(bytes: 32, example: key), nil, \.surfPublicKey),
            Field(
                "authenticationPassword", .hex(bytes: 128, example: TonCardPapers.sample.password.hex), nil,
                \.authenticationPassword),
            Field("commonSecret", .hex(bytes: 32, example: TonCardPapers.sample.commonSecret.hex), nil, \.commonSecret))
        return [
            card(
                "storeRecoveryRecord",
                "Stores a wallet's address and the card's papers as recovery data, under a password.",
                params: Param(
                    "multisigAddress", .hex(bytes: 32), "The wallet's address, without its workchain.",
                    example: .string(address)),
                Param("surfPublicKey", .hex(bytes: 32), "The other custodian's public key.", example: .string(key)),
                Params.password(), Params.commonSecret, VaultParams.password.newSecret, returns: .done,
                errors: [.alreadyExists, .corrupt]
            ) { card, address, key, authenticationPassword, secret, password in
                let record = RecoveryRecord(
                    multisigAddress: address, surfPublicKey: key, authenticationPassword: authenticationPassword,
                    commonSecret: secret)
                try card.addRecoveryData(card.operation.once { try record.sealed(password: password) })
            },
            card(
                "readRecoveryRecord", "Reads the recovery record back, on any machine.",
                params: VaultParams.password,
                Param("restoreKey", .boolean, "Also store the card's MAC key.").defaulting(to: false),
                returns: record, errors: [.notFound, .wrongSecret, .corrupt, .refused, .storage]
            ) { card, password, restoresKey in
                let record = try RecoveryRecord(sealed: card.recoveryData(), password: password)
                if restoresKey {
                    let key = try MACKey(password: record.authenticationPassword, commonSecret: record.commonSecret)
                    try keyring.create(key, for: card.identify(), forcing: card.operation.forced)
                }
                return record
            },
        ]
    }
}
