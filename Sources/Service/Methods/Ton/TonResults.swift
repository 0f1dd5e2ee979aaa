import Bytes
import JSON
import JSONRPC
import Simulator
import TonCard

/// Results in the card API's envelope. Where `message` spells something out, `value` has it as real JSON.
extension Shape {
    static func envelope(_ fields: Field<Value>...) -> Self {
        .object(fields + [Field("status", .json(["const": "ok"], example: "ok")) { _ in "ok" }])
            .marked(["x-envelope": true])
    }

    static func message(_ shape: Shape<Value>, _ summary: String? = nil) -> Self {
        .envelope(Field("message", shape, summary) { $0 })
    }

    static func spelled(_ message: Shape<Value>, value: Shape<Value>, _ summary: String) -> Self {
        .envelope(Field("message", message) { $0 }, Field("value", value, summary) { $0 })
    }
}

extension Shape<Void> {
    static var done: Self { .message(Shape<JSON>.json(["const": "done"], example: "done").from { "done" }) }
}

extension Shape<[UInt8]> {
    static func bytes(_ count: Int? = nil, _ summary: String, example: String) -> Self {
        .message(.hex(bytes: count, example: example), summary)
    }
}

extension Shape<Int> {
    static func decimal(example: Int) -> Self {
        Shape<JSON>.json(["type": "string", "pattern": "^[0-9]+$"], example: "\(example)").from { "\($0)" }
    }

    static func number(_ summary: String, example: Int) -> Self {
        .spelled(.decimal(example: example), value: .integer(example: example), summary)
    }
}

extension Shape<Bool> {
    static func flag(_ summary: String, yes: String = "true", no: String = "false") -> Self {
        .spelled(Shape<String>.oneOf([yes, no]).from { $0 ? yes : no }, value: .boolean(example: true), summary)
    }
}

extension Shape<SerialNumber> {
    static var serialNumber: Self {
        Shape<JSON>.json(
            ["type": "string", "pattern": "^[0-9]{24}$"], example: .string(ActivationData.sample.serialNumber)
        )
        .from { "\($0)" }
    }
}

extension Shape<AppletState> {
    static var state: Self {
        .spelled(
            Shape<String>.oneOf(AppletState.allCases.map(\.apiText)).from(\.apiText), value: .anyCase, "The state.")
    }
}

extension AppletState {
    fileprivate var apiText: String {
        switch self {
        case .installed: "TonWalletApplet is invalid (is not personalized)"
        case .active: "TonWalletApplet is personalized."
        case .new: "TonWalletApplet waits two-factor authentication."
        case .deleting: "TonWalletApplet is personalized and waits finishing key deleting from keychain."
        case .blocked: "TonWalletApplet is blocked."
        }
    }
}
