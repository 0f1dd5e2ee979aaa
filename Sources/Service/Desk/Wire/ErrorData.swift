import JSON
import JSONRPC
import SmartCard

/// The schema of each error's `data`, from which the clients get its type.
package enum ErrorData {
    /// `ofApplications` are members that an application may add to an error of any kind.
    package static func schema(of kind: ErrorKind, ofApplications: JSONObject) -> JSON {
        let outcome = word(["notDone", "unknown"], "Whether something lasting may have happened.")
        let own = members(of: kind)
        let required = JSONObject([("kind", word([kind.name], nil))])
            .merging(["outcome": kind.hasOutcome ? outcome : nil]).merging(own.required)
        let ofChains: JSONObject = [
            "step": text("In a chain: the step that failed."),
            "completed": ["type": "array", "items": ["type": "string"], "description": "In a chain: those before it."],
            "results": ["type": "object", "description": "With partialResults: their results."],
            "result": ["type": "object", "description": "With partialResults: the result that was not expected."],
        ]
        let all = required.merging(own.optional).merging(ofChains).merging(ofApplications)
        return ["type": "object", "properties": .object(all), "required": JSON(required.keys)]
    }

    private static func members(of kind: ErrorKind) -> (required: JSONObject, optional: JSONObject) {
        let sw = text("The card's status word.")
        let tries = integer("Of the PIN, if that is known.")
        let param = text("The param that is to blame.")
        let application = text("The one that is wanted, as card.identify names it or its kind.")
        switch kind {
        case .invalidParams:
            let sizes: JSONObject = [
                "bytes": integer("If it is too long for the card."),
                "maxBytes": integer("The most that the card takes."),
            ]
            return ([:], sizes.merging(["param": param, "triesLeft": tries]))
        case .timeout:
            let reason = word(["noCard", "wrongCard", "touch", "pin", "reader"], "What did not come, or answer.")
            return ([:], ["reason": reason, "application": application, "sw": sw])
        case .cardError: return ([:], ["sw": sw, "triesLeft": tries])
        case .wrongCard: return ([:], ["application": application, "sw": sw])
        case .wrongState:
            return (["state": word(CardError.State.allCases.map(\.rawValue), "What stands in the way.")], ["sw": sw])
        case .wrongPin:
            let reason = word(
                ["mismatch", "repeated"],
                "Why no try was spent: a new PIN's entries differ, or the card has rejected this one.")
            return ([:], ["reason": reason, "triesLeft": tries, "sw": sw])
        case .pinBlocked: return ([:], ["triesLeft": tries, "sw": sw])
        case .wrongSecret:
            return (["param": param], ["orParam": text("Another that may be to blame in its place."), "sw": sw])
        case .missingKey: return (["serialNumber": text("The card's.")], ["sw": sw])
        case .refused: return (["guard": text("Its name, as force takes it.")], ["triesLeft": tries])
        case .notFound, .corrupt, .storage, .unavailable: return ([:], ["param": param, "sw": sw])
        case .alreadyExists, .badResponse: return ([:], ["sw": sw])
        default: return ([:], [:])
        }
    }

    package static func text(_ summary: String) -> JSON { ["type": "string", "description": .string(summary)] }

    private static func integer(_ summary: String) -> JSON { ["type": "integer", "description": .string(summary)] }

    private static func word(_ words: [String], _ summary: String?) -> JSON {
        ["type": "string", "enum": JSON(words), "description": summary.map(JSON.string)]
    }
}
