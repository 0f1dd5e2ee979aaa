import Desk
import JSON
import JSONRPC
import SmartCard

/// The methods of `reader.*` that talk to a reader itself. They need no card.
struct ReaderControlMethods {
    let desk: Desk

    var methods: [Method] { [info, control, signal] }

    private var info: Method {
        let result = Shape<ReaderHandle.Info>.object(
            Field("name", .readerName, nil, \.name),
            .optional("vendor", .text(example: "cardpipe"), "If its driver tells.", \.vendor),
            .optional(
                "maxApduBytes", .integer(example: 261), "If it is known. 261 means short APDUs only.", inExample: false,
                \.maxAPDULength),
            Field("features", Shape.anyCase.list.withExample([]), "Those of PC/SC part 10 that it has.", \.features))
        let declaration = Declaration("reader.info", "Tells what a reader can do.", returns: result)
        return method(declaration, isPersistent: false) { _ in { result.encode(try $0.info()) } }
    }

    private var control: Method {
        let code = Param("code", .controlCode, "An SCardControl code.", example: JSON(ReaderFeatures.requestCode))
        let data = Param("data", ValueType.hex(bytes: 0...65_535).secret, "What to send.", example: "").defaulting(
            to: "")
        let result = Shape<[UInt8]>.object(Field("data", .hex(example: "")) { $0 })
        let declaration = Declaration(
            "reader.control", "Sends a control code to a reader. It passes by every guard.", params: infos(code, data),
            returns: result, errors: [.unavailable])
        return method(declaration, isPersistent: true) { arguments in
            let code = try code.value(in: arguments)
            let data = try data.value(in: arguments)
            return { result.encode(try $0.control(code: code, data)) }
        }
    }

    private var signal: Method {
        let beep = Param("beep", .boolean, "Beep once.", example: true).defaulting(to: false)
        let led = Param<ReaderControl.LED>("led", .anyCase, "Which LEDs to light.", example: "green").optional
        let declaration = Declaration(
            "reader.signal", "Has an ACS reader beep, or sets its LEDs.", params: infos(beep, led), returns: .nothing,
            errors: [.unavailable])
        return method(declaration, isPersistent: false) { arguments in
            let beep = try beep.value(in: arguments)
            let led = try led.value(in: arguments)
            guard beep || led != nil else { throw RPCError.invalidParam("beep", "Give beep: true, a led, or both.") }
            return { reader in
                try reader.signal(beep: beep, led: led)
                return [:]
            }
        }
    }

    private func method(
        _ declaration: Declaration, isPersistent: Bool,
        check: @escaping (Arguments) throws -> @Sendable (ReaderHandle) throws -> JSON
    ) -> Method {
        Method(
            declaration.withWaitOptions,
            .deferred { arguments, call in
                try desk.useReader(WaitOptions(arguments), isPersistent: isPersistent, for: call, check(arguments))
            })
    }
}

extension ValueType<Int?> {
    /// Nil is the escape.
    fileprivate static var controlCode: Self {
        let number = ValueType<Int>.integer(0...Int(UInt32.max))
        let schema: JSONObject = [
            "type": ["integer", "string"], "minimum": 0, "maximum": JSON(Int(UInt32.max)),
            "pattern": "^([0-9]+|0[xX][0-9A-Fa-f]+|escape)$", "x-words": ["escape"],
        ]
        return Self(#"a whole number, in hex after "0x", or "escape""#, schema: schema) { json throws(InvalidValue) in
            guard let text = json.string?.lowercased() else { return try number.decode(json) }
            if text == "escape" { return nil }
            guard text.hasPrefix("0x") else { return try number.decode(json) }
            guard let code = UInt32(text.dropFirst(2), radix: 16) else {
                throw InvalidValue("it is not 1 to 8 hex digits")
            }
            return Int(code)
        }
    }
}
