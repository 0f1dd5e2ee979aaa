import Bytes
import Desk
import JSON
import JSONRPC
import Methods
import Posix
import SmartCard
import Store
import Testing

@testable import Simulator
@testable import Worker

// A whole application, as a new one would be written: a turnstile's card that counts entries behind a PIN.

// MARK: Its target

private struct Receipt: Storable {
    static let format = StoredFormat("turnstile-receipt", version: 1)
    let entries: Int

    init(entries: Int) { self.entries = entries }

    init?(content: JSON, name: String) {
        guard let entries = content["entries"]?.integer else { return nil }
        self.entries = entries
    }

    func content(name: String) -> JSONObject { ["entries": JSON(entries)] }
}

private final class Turnstile: CardSession {
    struct Refused: Error { let status: StatusWord }

    static let name = "turnstile card"
    private let line: CardConnection
    let pinGuard: PINGuard

    init(line: CardConnection) {
        self.line = line
        pinGuard = PINGuard(on: line, pinName: "turnstile") { try Int(Self.send(0x02, on: line)[0]) }
    }

    var canRecogniseCard: Bool { false }
    func recogniseCard() {}
    func forgetSelection() { pinGuard.forgetTries() }

    func enter(pin: String, mayUseLastTry: Bool) throws -> Int {
        let pin = Array(pin.utf8)
        func isRejection(_ error: any Error) -> Bool { (error as? Refused)?.status == 0x6300 }
        return try pinGuard.send(pin, mayUseLastTry: mayUseLastTry, isRejection: isRejection) {
            Int(try Self.send(0x20, pin, on: line)[0])
        }
    }

    static func send(_ ins: UInt8, _ data: [UInt8] = [], on line: CardConnection) throws -> [UInt8] {
        let answer = try line.exchange(CardCommand("TURNSTILE", APDU(cla: 0x90, ins: ins, data: data).encoded))
        guard !answer.status.isUnknownCommand else { throw WrongCard.foreign(expected: name, status: answer.status) }
        guard answer.status == .success else { throw Refused(status: answer.status) }
        return answer.data
    }
}

// MARK: Its virtual card

private final class TurnstileChip: PersistentChip {
    static let kind = "turnstile"

    private var tries: UInt8
    private var entries: UInt8 = 0

    init(tries: Int) { self.tries = UInt8(tries) }

    init(memory: JSON) throws {
        tries = try memory.bytes("tries", count: 1)[0]
        entries = try memory.bytes("entries", count: 1)[0]
    }

    var memory: JSONObject { ["tries": JSON(bytes: [tries]), "entries": JSON(bytes: [entries])] }

    func losePower() {}

    func process(_ command: APDU, tearing: Bool) -> ResponseAPDU {
        guard command.cla == 0x90 else {
            return ResponseAPDU(status: command.ins == 0xA4 ? .fileNotFound : .classNotSupported)
        }
        guard command.ins == 0x20 else { return ResponseAPDU([tries]) }
        guard tries > 0, command.data == Array("1234".utf8) else {
            tries -= min(tries, 1)
            return ResponseAPDU(status: 0x6300)
        }
        guard entries < 3 else { return ResponseAPDU(status: 0x6A84) }
        tries = 3
        entries += 1
        return ResponseAPDU([entries])
    }
}

// MARK: Its folder in Methods

private let usedUp = ErrorKind("usedUp", 2901, "The card has no entries left.")

extension Turnstile.Refused: WireError {
    var rpcError: RPCError { RPCError(usedUp, "Buy a new card.") }
}

private struct TurnstileApplication: Application {
    static let name = "turnstile"
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { (try? Turnstile.send(0x02, on: $0)) != nil }

    static var samples: [SampleCard] {
        [SampleCard(name, like: ["kind": "turnstile"]) { try VirtualCard(TurnstileChip(tries: 3)) }]
    }

    static var virtualKind: VirtualKind? {
        let tries = Param("tries", .integer(0...3), "Turnstile: its PIN tries.").defaulting(to: 3).namedOnly
        let activationData: [Field<String>] = [.optional("pin", .text(example: "1234"), "Of a turnstile card.") { $0 }]
        return VirtualKind(TurnstileChip.self, params: infos(tries), issued: activationData) {
            (try VirtualCard(TurnstileChip(tries: tries.value(in: $0))), "1234")
        }
    }

    private let receipts: RecordStore<Receipt>

    init(_ environment: Environment) { receipts = RecordStore("turnstile", in: environment.home) }

    var homeProblem: String? { receipts.problem() }
    var findings: [Finding] { [Finding(.ok, "turnstile", "oiled")] }

    var operations: [Operation] {
        let pin = Param("pin", ValueType.text(bytes: 1...8).secret, "Its PIN.").optional
        let force = Param("force", .boolean, "Use the last try.").defaulting(to: false)
        let result = Shape<Int>.object(Field("entries", .integer(example: 1)) { $0 })
        let declaration = Declaration(
            "turnstile.enter", "Lets one person in.", params: infos(pin, force), returns: result, errors: [usedUp])
        let enter = Operation(declaration, needs: .card(application: Turnstile.name)) { arguments in
            let given = try pin.value(in: arguments)
            let isForced = try force.value(in: arguments)
            return .tap { tap in
                let card = tap.session { Turnstile(line: tap) }
                let question = PINQuestion(["Enter the PIN."], triesLeft: try card.pinGuard.learnTries())
                let entries = try card.enter(
                    pin: given ?? tap.request.askForPIN(question), mayUseLastTry: isForced)
                return .finish(on: .quick) { request in
                    try receipts.update("last", for: request) { $0 = Receipt(entries: entries) }
                    return .done(result.encode(entries))
                }
            }
        }
        let last = Operation(Declaration("turnstile.last", "Reads the receipt.", returns: result), needs: .host(.quick))
        { _ in
            .finish(on: .quick) { _ in .done(result.encode(try receipts.value(named: "last")?.entries ?? 0)) }
        }
        return [enter, last]
    }
}

/// The application above joins a worker by one line, and by no change to any table.
@Suite struct ApplicationTests {
    private let home: Scratch
    private var configuration = Configuration()

    init() throws {
        home = try Scratch()
        configuration.applications.append(TurnstileApplication.self)
        try configuration.simulate("turnstile")
        configuration.homePath = home.path
    }

    @Test func itHasMethodsStepsErrorsAndAKind() {
        let host = LocalHost(configuration)
        #expect(host.outcome("card.identify")["kind"] == "turnstile")
        #expect(host.outcome("turnstile.enter", ["1234"]) == ["entries": 1])
        let steps: JSON = [["method": "turnstile.enter", "params": ["1234"]], ["method": "turnstile.last"]]
        #expect(host.outcome("chain.run", [steps])["results"] == ["0": ["entries": 2], "1": ["entries": 2]])
        #expect(host.outcome("turnstile.enter", ["1234"]) == ["entries": 3])
        #expect(host.outcome("turnstile.enter", ["1234"]) == ["kind": "usedUp"])
        #expect(configuration.openRPC["x-errors"]?.array?.contains { $0["kind"] == "usedUp" } == true)
    }

    @Test func itsPINIsGuarded() throws {
        let host = LocalHost(configuration)
        let made = host.outcome("sim.create", ["kind": "turnstile", "tries": 2])
        #expect(made["pin"] == "1234")
        _ = host.outcome("sim.insert", [try #require(made["card"])])
        for _ in 0..<2 { #expect(host.outcome("turnstile.enter", ["0"]) == ["kind": "wrongPin", "triesLeft": 1]) }
        #expect(host.outcome("turnstile.enter", ["1234"])["guard"] == "lastPinTry")
        #expect(host.outcome("turnstile.enter", ["1", true]) == ["kind": "pinBlocked", "triesLeft": 0])
        #expect(host.outcome("turnstile.enter", ["1234", true]) == ["kind": "pinBlocked", "triesLeft": 0])
    }

    @Test mutating func itAsksForAMissingPINWithTheTriesThatTheCardTold() {
        #expect(LocalHost(configuration).outcome("turnstile.enter") == ["kind": "invalidParams", "param": "pin"])
        configuration.desk.pinMode = .host
        let host = LocalHost(configuration)
        var tries: [JSON?] = []
        let answer = host.call("turnstile.enter") { notification in
            tries.append(notification["params"]?["triesLeft"])
            host.notify("pin.provide", ["id": notification["params"]?["id"], "pin": "1234"])
        }
        #expect(answer["result"] == ["entries": 1] && tries == [3])
    }

    @Test func itsFileOutlivesTheWorkerAndTheDoctorLooksAtIt() throws {
        _ = LocalHost(configuration).outcome("turnstile.enter", ["1234"])
        #expect(LocalHost(configuration).outcome("turnstile.last") == ["entries": 1])
        #expect(Diagnosis(configuration).findings().suffix(2).map(\.text) == ["oiled", home.path.description])

        try Folder(creating: home.path / "turnstile").write("last.json", [0])
        #expect(LocalHost(configuration).outcome("turnstile.last") == ["kind": "corrupt"])
        #expect(Diagnosis(configuration).findings().last?.level == .fail)
    }
}

extension LocalHost {
    /// The result, or the error's data.
    fileprivate func outcome(_ method: String, _ params: JSON = [:]) -> JSON {
        let answer = call(method, params)
        return answer["result"] ?? answer["error"]?["data"] ?? .null
    }
}
