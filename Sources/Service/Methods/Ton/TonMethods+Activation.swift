import Desk
import JSONRPC
import TonCard

extension TonMethods {
    var activation: [Operation] {
        let hashes = Shape<ActivationHashes>.envelope(
            Field("ecsHash", .hex(bytes: 32, example: TonExamples.commonSecretHash), nil, \.encryptedCommonSecret),
            Field("epHash", .hex(bytes: 32, example: TonExamples.passwordHash), nil, \.encryptedPassword),
            Field("serialNumber", .serialNumber, nil, \.serialNumber))
        let newPIN = Params.newPIN(example: "5555").defaulting(to: "5555")
        return [
            card("getTonAppletState", "Tells the wallet's state.", returns: .state) { try $0.state() },
            card("getSerialNumber", "Reads the serial number.", returns: .message(.serialNumber)) { try $0.identify() },
            card(
                "getSault", "Reads the challenge that the next MAC must cover.",
                returns: .bytes(32, "The sault.", example: TonExamples.sault)
            ) { try $0.sault() },
            card(
                "turnOnWallet",
                "Activates a new card: checks the data, stores the MAC key, makes a new seed, sets the PIN.",
                params: newPIN, Params.password(), Params.commonSecret, Params.initialVector, returns: .state,
                errors: Self.macErrors + [.wrongSecret], storesKey: true
            ) { card, pin, password, secret, iv in
                try card.activate(ActivationPassword(password, initialVector: iv), commonSecret: secret, pin: pin)
                return .active
            },
            card(
                "verifyPassword", "Activates a new card as it is: same seed, same PIN, and no MAC key stored.",
                params: Params.password("password"), Params.initialVector, returns: .done, errors: [.wrongSecret]
            ) { card, password, iv in try card.verifyPassword(ActivationPassword(password, initialVector: iv)) },
            card(
                "generateSeedAndGetHashes",
                "As getHashes, but first gives a card without a seed one, and the PIN 5555.",
                returns: hashes
            ) { try $0.generateSeedAndReadHashes() },
            card(
                "getHashes", "Reads a new card's serial number and the hashes of its encrypted secrets.",
                returns: hashes
            ) {
                try $0.hashes()
            },
            card(
                "getHashOfEncryptedCommonSecret", "Reads a new card's hash of its encrypted common secret.",
                returns: .bytes(32, "SHA-256.", example: TonExamples.commonSecretHash)
            ) { try $0.hashOfEncryptedCommonSecret() },
            card(
                "getHashOfEncryptedPassword", "Reads a new card's hash of its encrypted password.",
                returns: .bytes(32, "SHA-256.", example: TonExamples.passwordHash)
            ) { try $0.hashOfEncryptedPassword() },
        ]
    }
}
