import Desk
import JSONRPC
import TonCard

extension TonMethods {
    var coinManager: [Operation] {
        let pinErrors = Self.pinErrors.filter { ![.missingKey, .corrupt, .unavailable].contains($0) }
        return [
            card(
                "generateSeed", "Makes a seed on a card that has none.", params: Params.pin(), returns: .done,
                errors: pinErrors
            ) { card, pin in try card.generateSeed(pin: pin) },
            card(
                "changePin", "Changes the PIN.",
                params: Params.pin("oldPin"), Params.newPIN(example: "1234"),
                returns: .done, errors: pinErrors
            ) { card, old, new in try card.changePIN(from: old, to: new) },
            card("resetWallet", "Erases the seed for good, and sets the PIN to 5555.", naming: .guarded, returns: .done)
            {
                try $0.resetWallet()
            },
            card("setDeviceLabel", "Sets the card's label.", params: Params.deviceLabel, returns: .done) {
                card, label in
                try card.setLabel(label)
            },
            card(
                "getDeviceLabel", "Reads the card's label.",
                returns: .bytes(nil, "The label.", example: TonExamples.label)
            ) {
                try $0.label()
            },
            card("getRemainingPinTries", "Tells how many PIN tries are left.", returns: .number("Tries.", example: 10))
            {
                try $0.pinTriesLeft()
            },
            card(
                "getMaxPinTries", "Tells how many PIN tries a card starts with.",
                returns: .number("Tries.", example: 10)
            ) {
                try $0.maxPINTries()
            },
            card(
                "getRootKeyStatus", "Tells whether the card has a seed.",
                returns: .flag("Whether it has.", yes: "generated", no: "not generated")
            ) { try $0.hasSeed() },
            card(
                "getCsn", "Reads the chip's id.",
                returns: .bytes(nil, "As the card gives it.", example: TonExamples.chipID)
            ) {
                try $0.chipSerialNumber()
            },
            card(
                "getSeVersion", "Reads the chip's version.",
                returns: .bytes(nil, "As the card gives it.", example: "1008")
            ) {
                try $0.chipVersion()
            },
            card(
                "getAvailableMemory", "Reads the chip's report of its free memory.",
                returns: .bytes(nil, "As the card gives it.", example: "00010000")
            ) { try $0.freeMemory() },
            card(
                "getAppsList", "Reads the chip's list of applications.",
                returns: .bytes(nil, "As the card gives it.", example: "4F0D31313232333334343535363600")
            ) { try $0.applications() },
        ]
    }
}
