import Desk
import JSONRPC
import Simulator
import TonCard

extension TonMethods {
    var hostKeys: [Operation] {
        let current = Shape<SerialNumber?>.message(
            Shape<String>.text(example: ActivationData.sample.serialNumber).from { $0?.description ?? "empty" },
            #"A serial number, or "empty"."#)
        let serials = Shape<SerialNumber>.serialNumber.list
        let serialsOrNone = Shape<[SerialNumber]>(schema: ["type": ["array", "string"]], example: serials.example) {
            $0.isEmpty ? "HMAC-SHA256 keys are not found." : serials.encode($0)
        }
        let damaged = Shape<(serialNumber: SerialNumber, message: String)>.object(
            Field("serialNumber", .serialNumber) { $0.serialNumber },
            Field("message", .text(example: "")) { $0.message })
        let listing = Shape<MACKeyFiles.Listing>.envelope(
            Field("message", serialsOrNone) { $0.serialNumbers },
            Field("value", serials, "Their serial numbers.") { $0.serialNumbers },
            .optional("damaged", damaged.list, "Those whose file cannot be read, and why.", inExample: false) {
                $0.damaged.isEmpty ? nil : $0.damaged
            })
        return [
            host(
                "checkIfNfcSupported", "Tells whether any reader is connected.", returns: .flag("Whether one is."),
                errors: []
            ) { _ in (try? readers.list().isEmpty) == false },
            host(
                "createKeyForHmac", "Derives and stores the MAC key of a card that was activated elsewhere.",
                params: Params.password(), Params.commonSecret, Params.serialNumber, returns: .done,
                errors: [.refused, .corrupt, .storage, .unavailable], storesKey: true
            ) { caller, password, secret, serial in
                let key = try MACKey(password: password, commonSecret: secret)
                try keys.create(key, for: serial, forcing: caller.forced, request: caller.request)
            },
            host(
                "selectKeyForHmac", "Makes a serial number current. Keys are still chosen by the card that is tapped.",
                params: Params.serialNumber, returns: .done, errors: [.missingKey, .corrupt, .storage]
            ) { _, serial in try keys.files.select(serial) },
            host(
                "isKeyForHmacExist", "Tells whether a MAC key is stored for a card.", params: Params.serialNumber,
                returns: .flag("Whether one is.")
            ) { _, serial in try keys.files.hasKey(for: serial) },
            host(
                "deleteKeyForHmac", "Deletes a card's MAC key from the home.", params: Params.serialNumber,
                returns: .done, errors: [.missingKey, .corrupt, .storage]
            ) { caller, serial in try keys.files.deleteKey(for: serial, requester: caller.request) },
            host(
                "getCurrentSerialNumber", "Tells whose MAC key this worker used or selected last.", returns: current,
                errors: []
            ) { _ in keys.files.currentSerialNumber },
            host(
                "getAllSerialNumbers", "Lists the cards whose MAC keys are stored.",
                returns: listing
            ) { _ in try keys.files.listing() },
        ]
    }
}
