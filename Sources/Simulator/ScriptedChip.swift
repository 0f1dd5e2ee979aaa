import Bytes
import JSON
import SmartCard

/// Stands in for a host's own applet, with answers from a script.
package final class ScriptedChip: PersistentChip {
    package struct Exchange: Sendable {
        let command: HexPattern
        /// With its status.
        let response: [UInt8]
        let isOnce: Bool

        package init(command: HexPattern, response: [UInt8], isOnce: Bool) {
            self.command = command
            self.response = response
            self.isOnce = isOnce
        }
    }

    package static let kind = "scripted"
    package static let maxExchanges = 4096
    /// vpcd carries no more.
    package static let responseSizes = 2...65_535
    package static let atrSizes = 2...33

    package let atr: ATR
    /// One that answers only once is gone from here when it has.
    private var exchanges: [Exchange]

    package init(atr: ATR, exchanges: [Exchange]) {
        self.atr = atr
        self.exchanges = exchanges
    }

    package init(memory: JSON) throws {
        atr = ATR(try memory.bytes("atr", count: Self.atrSizes))
        exchanges = try memory.list("exchanges").map { entry in
            guard let command = entry["command"]?.string.flatMap(HexPattern.init) else { throw MalformedBytes() }
            return Exchange(
                command: command, response: try entry.bytes("response", count: Self.responseSizes),
                isOnce: try entry.flag("once"))
        }
    }

    package var memory: JSONObject {
        let entries: [JSON] = exchanges.map {
            [
                "command": .string($0.command.description), "response": JSON(bytes: $0.response),
                "once": .bool($0.isOnce),
            ]
        }
        return ["atr": JSON(bytes: atr.bytes), "exchanges": .array(entries)]
    }

    /// It gets the bytes as they were sent, whether or not they are an APDU. Nil if no exchange fits.
    func answer(_ command: [UInt8]) -> [UInt8]? {
        guard let index = exchanges.firstIndex(where: { $0.command.matches(command) }) else { return nil }
        return (exchanges[index].isOnce ? exchanges.remove(at: index) : exchanges[index]).response
    }

    package func process(_ command: APDU, tearing: Bool) -> ResponseAPDU {
        ResponseAPDU(status: .instructionNotSupported)
    }

    package func losePower() {}
}
