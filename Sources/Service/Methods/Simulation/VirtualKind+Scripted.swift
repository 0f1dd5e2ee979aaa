import Bytes
import JSON
import JSONRPC
import Simulator
import SmartCard

extension VirtualKind {
    static var scripted: VirtualKind {
        let atr = Param("atr", .hex(bytes: ScriptedChip.atrSizes), "Scripted: its answer to reset.").optional.namedOnly
        let exchanges = Param(
            "exchanges", ValueType.exchange.list(count: 0...ScriptedChip.maxExchanges),
            "Scripted: the first that fits a command answers it. In a command, XX is any byte and a last * any rest. A response is bytes, with its status."
        ).optional.namedOnly
        return VirtualKind(ScriptedChip.self, params: infos(atr, exchanges), issued: []) { arguments in
            guard let exchanges = try exchanges.value(in: arguments) else {
                throw RPCError.invalidParam("exchanges", "A scripted card needs its exchanges.")
            }
            let atr = try atr.value(in: arguments).map(ATR.init) ?? .simulated
            return (try VirtualCard(ScriptedChip(atr: atr, exchanges: exchanges)), ())
        }
    }
}

extension SampleCard {
    /// It answers nothing, unless `--cards` holds a script as its default card.
    package static var scripted: SampleCard {
        SampleCard(ScriptedChip.kind, like: ["kind": .string(ScriptedChip.kind)]) {
            try VirtualCard(ScriptedChip(atr: .simulated, exchanges: []))
        }
    }
}

extension ValueType<ScriptedChip.Exchange> {
    fileprivate static var exchange: Self {
        let command = ValueType<String>.text(bytes: 1...200_000).map { text throws(InvalidValue) in
            guard let pattern = HexPattern(text) else {
                throw InvalidValue("it is not whole bytes in hex without 0x, with XX for any and perhaps a last *")
            }
            return pattern
        }
        let response = ValueType<[UInt8]>.hex(bytes: ScriptedChip.responseSizes)
        let schema: JSONObject = [
            "title": "Exchange", "type": "object", "required": ["command", "response"], "additionalProperties": false,
            "properties": [
                "command": .object(command.schema), "response": .object(response.schema), "once": ["type": "boolean"],
            ],
        ]
        return Self("an object with a command, a response and perhaps once", schema: schema) {
            json throws(InvalidValue) in
            var members = try Members(of: json)
            let exchange = ScriptedChip.Exchange(
                command: try members.take("command", command), response: try members.take("response", response),
                isOnce: try members.takeIfAny("once", .boolean) ?? false)
            try members.finish()
            return exchange
        }
    }
}
