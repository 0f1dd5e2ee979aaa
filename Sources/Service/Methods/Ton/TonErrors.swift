import Desk
import JSON
import JSONRPC

extension RPCError {
    static var tonMembers: JSONObject {
        let names = ["status", "message", "code", "errorTypeId", "errorType", "cardInstruction", "apdu"]
        return JSONObject(names.map { ($0, ErrorData.text("From a TON card: as in its original API.")) })
    }

    /// Adds the members of the card API's own errors, wherever that API has a code for the case.
    @Sendable static func inTonEnvelope(_ error: RPCError) -> RPCError {
        guard let code = error.data["code"]?.string ?? error.tonCode else { return error }
        // A status word has four digits. Any other code starts with its type, and ends with a four-digit number.
        let type = code.count == 4 ? "0" : String(code.dropLast(4))
        let envelope: JSONObject = [
            "status": "fail", "message": .string(error.message), "code": .string(code), "errorTypeId": .string(type),
            "errorType": tonErrorTypes[type],
        ]
        return RPCError(error.kind, error.message, error.data.merging(envelope))
    }

    /// The code of an error that did not come from the TON client.
    private var tonCode: String? {
        switch kind {
        case .timeout, .cancelled, .cardRemoved, .readerError: "20000"
        case .cardBusy: "210002"
        case .wrongCard: data["sw"]?.string ?? "70000"
        default: nil
        }
    }
}

private let tonErrorTypes: [String: JSON] = [
    "0": "Applet fail: card operation error",
    "2": "Native code fail: NFC connection interruption",
    "21": "code fail: NFC error",
    "3": "Native code fail: incorrect format of input data",
    "4": "Native code fail: incorrect response from card",
    "5": "Native code fail: improper applet state",
    "6": "Native code fail: hmac key issue",
    "7": "Native code fail: wrong card",
]
