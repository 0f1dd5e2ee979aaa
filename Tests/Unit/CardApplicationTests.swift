import Bytes
import JSONRPC
import Posix
import SmartCard
import Testing

@testable import Worker

/// A third application, on a reader system of its own: neither needs a change to the worker.
@Suite struct CardApplicationTests {
    private final class EchoReader: ReaderSystem, CardConnection {
        let refusal: ReaderError?

        init(refusal: ReaderError?) { self.refusal = refusal }

        func observe(_ observer: @escaping @Sendable (ReaderSnapshot) -> Void) {
            observer(.success([Reader(name: "echo", card: .init(atr: ATR([0x3B]), insertion: 1))]))
        }

        func connect(to reader: String) throws(ReaderError) -> any CardConnection {
            if let refusal { throw refusal }
            return self
        }

        func transmit(_ command: [UInt8]) -> [UInt8] { command + StatusWord.success.bytes }
        func refresh() {}
        func beginTransaction() {}
        func endTransaction() {}
    }

    private struct Silence: WireError {
        var rpcError: RPCError { RPCError(.cardError, "There is nothing to echo.") }
    }

    private static func echo() -> CardApplication {
        CardApplication("echo") {
            try $0.exchange(Transmission("PROBE", [1])).data == [1]
        } operations: {
            let data = Param("data", .hex(bytes: 0...8), "What to say.")
            let result = Shape<[UInt8]>.object(Field("data", .hex(example: "")) { $0 })
            let say = Operation(
                declaration: Declaration("echo.say", "Says it.", params: infos(data), returns: result),
                preparation: .card { arguments in
                    let bytes = try data.value(in: arguments)
                    guard !bytes.isEmpty else { throw Silence() }
                    return { result.encode(try $0.exchange(Transmission("SAY", bytes)).data) }
                })
            return [say]
        }
    }

    private func call(_ method: String, _ params: JSON = [:], refusal: ReaderError? = nil) -> JSON? {
        let (inbox, router) = (LocalHost.Inbox(), Router())
        router.add(
            [Self.echo()], servedBy: Readers(system: EchoReader(refusal: refusal), sink: inbox, isTracing: false))
        let server = Server(router: router, sink: inbox)
        server.receive(["jsonrpc": "2.0", "id": 1, "method": .string(method), "params": params], size: 0)
        server.control.waitUntilIdle()
        return inbox.messages.read { $0.last?["result"] ?? $0.last?["error"]?["data"] }
    }

    @Test func itsTableGivesMethodsStepsErrorsAndAKind() {
        #expect(call("echo.say", ["data": "c0ffee", "timeoutMs": 0]) == ["data": "C0FFEE"])
        #expect(call("echo.say", [""]) == ["kind": "cardError"])
        #expect(call("card.identify")?["kind"] == "echo")
        let steps: JSON = [
            ["method": "echo.say", "params": ["01"]], ["method": "echo.say", "params": [["$ref": "/0/data"]]],
        ]
        #expect(call("chain.run", [steps])?["results"]?["1"] == ["data": "01"])
    }

    /// polkit can let a user list the readers and still keep the card from them.
    @Test func aCardThatCannotBeOpenedFailsAtOnce() {
        #expect(call("echo.say", ["01"], refusal: .accessDenied) == ["kind": "accessDenied", "outcome": "notDone"])
    }
}
