import Desk
import JSONRPC
import TonCard

extension TonMethods {
    var signing: [Operation] {
        let verifyPIN = card(
            "verifyPin",
            "Verifies the PIN for one signature, and keeps the card powered for 30 s so that it can follow.",
            params: Params.pin(), returns: .done, errors: Self.pinErrors
        ) { card, pin in try card.verify(pin) }
        return [verifyPIN] + signing(naming: .optional) + signing(naming: .required)
    }

    /// The card API has each of these twice: once plain, and once with the card's serial number in front.
    private func signing(naming: Naming) -> [Operation] {
        func name(_ plain: String) -> String {
            naming == .required ? "checkSerialNumberAnd" + plain.prefix(1).uppercased() + plain.dropFirst() : plain
        }
        func publicKey(_ example: String) -> Shape<[UInt8]> { .bytes(32, "An Ed25519 public key.", example: example) }
        func signature(_ example: String) -> Shape<[UInt8]> { .bytes(64, "An Ed25519 signature.", example: example) }
        return [
            card(
                name("getPublicKeyForDefaultPath"), "Reads the public key of index 0.", naming: naming,
                returns: publicKey(TonExamples.defaultPublicKey), errors: [.pinBlocked]
            ) { try $0.publicKey(index: nil) },
            card(
                name("getPublicKey"), "Reads the public key of an index.", naming: naming, params: Params.hdIndex,
                returns: publicKey(TonExamples.publicKey), errors: [.pinBlocked]
            ) { card, index in try card.publicKey(index: index) },
            card(
                name("signForDefaultHdPath"), "Signs with the key of index 0, right after verifyPin.", naming: naming,
                params: Params.data, returns: signature(TonExamples.defaultSignature), errors: Self.macErrors
            ) { card, data in try card.sign(data, index: nil) },
            card(
                name("sign"), "Signs with the key of an index, right after verifyPin.", naming: naming,
                params: Params.dataWithIndex, Params.hdIndex, returns: signature(TonExamples.signature),
                errors: Self.macErrors
            ) { card, data, index in try card.sign(data, index: index) },
            card(
                name("verifyPinAndSignForDefaultHdPath"), "Verifies the PIN and signs with the key of index 0.",
                naming: naming, params: Params.data, Params.pin(), returns: signature(TonExamples.defaultSignature),
                errors: Self.pinErrors
            ) { card, data, pin in try card.sign(data, index: nil, pin: pin) },
            card(
                name("verifyPinAndSign"), "Verifies the PIN and signs with the key of an index.", naming: naming,
                params: Params.dataWithIndex, Params.hdIndex, Params.pin(), returns: signature(TonExamples.signature),
                errors: Self.pinErrors
            ) { card, data, index, pin in try card.sign(data, index: index, pin: pin) },
        ]
    }
}
