import Desk
import JSONRPC
import TonCard

extension TonMethods {
    var recovery: [Operation] {
        [
            card(
                "addRecoveryData", "Stores recovery data on a card that has none.", params: Params.recoveryData,
                returns: .done, errors: [.alreadyExists, .corrupt]
            ) { card, data in try card.addRecoveryData(data) },
            card(
                "getRecoveryData", "Reads the recovery data, and checks it against its hash.",
                returns: .bytes(nil, "The data.", example: "DECADE"), errors: [.notFound, .corrupt]
            ) { try $0.recoveryData() },
            card("isRecoveryDataSet", "Tells whether the card holds recovery data.", returns: .flag("Whether it does."))
            {
                try $0.hasRecoveryData()
            },
            card(
                "getRecoveryDataHash", "Reads the hash of the recovery data.",
                returns: .bytes(32, "SHA-256.", example: TonExamples.recoveryHash), errors: [.notFound]
            ) { try $0.recoveryDataHash() },
            card(
                "getRecoveryDataLen", "Tells the length of the recovery data.", returns: .number("Bytes.", example: 3),
                errors: [.notFound]
            ) { try $0.recoveryDataLength() },
            card("resetRecoveryData", "Erases the recovery data for good.", naming: .guarded, returns: .done) {
                try $0.resetRecoveryData()
            },
        ]
    }
}
