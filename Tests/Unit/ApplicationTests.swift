import Bytes
import Desk
import JSON
import JSONRPC
import LibCrypto
import Posix
import SmartCard
import Store
import Testing

@testable import Methods
@testable import Simulator
@testable import Worker

// A whole application, as a new one would be written: a turnstile's card, which counts three entries and has one key.

// MARK: Its target in Applications

private enum Command {
    static let aid = Hex.literal("F07475726E")
    static let pinReference: UInt8 = 0x81

    /// Four bytes of serial number, the count of entries, and the public key.
    static let status = CardCommand("GET_DATA", ins: 0xCA)
    static let retryCounter = CardCommand("GET_PIN_STATE", ins: 0x20, p2: pinReference, le: nil)
    static let enter = CardCommand("ENTER", ins: 0x30, le: nil, effect: .persistent)

    static func sign(_ message: [UInt8]) -> CardCommand { CardCommand("SIGN", ins: 0x2A, data: message) }
}

extension Guard {
    fileprivate static let lastEntry = Guard("lastEntry")
}

private final class Turnstile: CardSession {
    struct Status {
        let serialNumber: [UInt8]
        let entries: Int
        let key: RawPublicKey
    }

    /// What lets an entry whose response was lost be told from one that never reached the card.
    private final class Entry {
        var entriesBefore: Int?
    }

    static let name = ApplicationName("turnstile", card: "turnstile card")
    let applet: Applet
    private var serialNumber: [UInt8]?
    private lazy var pinGuard = PINGuard(on: applet.connection, pinName: "turnstile") { [applet] in
        Int(try applet.send(Command.retryCounter).status.sw2 & 0x0F)
    }

    init(on connection: CardConnection) { applet = Applet(Self.name, aids: [Command.aid], on: connection) }

    var canRecogniseCard: Bool { serialNumber != nil }

    func recogniseCard() throws {
        forgetSelection()
        _ = try status()
    }

    func forgetSelection() {
        applet.forgetSelection()
        pinGuard.forgetTries()
    }

    func status() throws -> Status {
        var reader = ByteReader(try applet.sendExpectingSuccess(Command.status))
        let status = try Command.status.parsing {
            try Status(
                serialNumber: reader.bytes(4), entries: Int(reader.byte()),
                key: RawPublicKey(.ed25519, point: reader.bytes(32)))
        }
        guard status.serialNumber == serialNumber ?? status.serialNumber else { throw WrongCard.another }
        serialNumber = status.serialNumber
        applet.connection.confirmCard()
        return status
    }

    func enter(pin: PINSource, forcing forced: Set<Guard>) throws -> Int {
        let entry = applet.connection.perCard.note(Entry.init)
        let entries = try status().entries
        if let before = entry.entriesBefore, entries > before { return entries }
        if entries == 2 { try Guard.lastEntry.refuse(unlessIn: forced, because: "This is the card's last entry.") }
        try verify(pin)
        entry.entriesBefore = entries
        try applet.sendExpectingSuccess(Command.enter)
        return entries + 1
    }

    func verify(_ pin: PINSource) throws {
        let logout = applet.logout(reference: Command.pinReference, isReliable: true)
        try pin.verify(reference: Command.pinReference, on: applet, under: pinGuard, logout: logout) { Array($0.utf8) }
    }
}

private struct TurnstileSigner: Signer {
    let card: Turnstile
    let pin: PINSource

    func describe() throws -> KeyFacts {
        let status = try card.status()
        return KeyFacts(status.key, serialNumber: status.serialNumber.hex, needsPIN: true)
    }

    func sign(_ signable: Signable, rsaHash: Hash) throws -> Signature {
        let message = try signable.input(for: .ed25519, rsaHash: rsaHash)
        _ = try card.status()
        try card.verify(pin)
        return Signature(.ed25519, raw: try card.applet.sendExpectingSuccess(Command.sign(message)))
    }

    func agreementKey() throws -> RawPublicKey { throw CardError.cannotDecrypt(with: "Ed25519") }
    func agree(with peer: RawPublicKey) throws -> [UInt8] { throw CardError.cannotDecrypt(with: "Ed25519") }
}

// MARK: Its virtual card in Simulator

private final class TurnstileChip: PersistentChip {
    static let kind = "turnstile"

    private let secret: [UInt8]
    private var tries: UInt8
    private var entries: UInt8 = 0
    private var isVerified = false

    init(tries: Int) throws {
        secret = try randomBytes(32)
        self.tries = UInt8(tries)
    }

    init(memory: JSON) throws {
        secret = try memory.bytes("secret", count: 32)
        tries = try memory.bytes("tries", count: 1)[0]
        entries = try memory.bytes("entries", count: 1)[0]
    }

    var memory: JSONObject {
        ["secret": JSON(bytes: secret), "tries": JSON(bytes: [tries]), "entries": JSON(bytes: [entries])]
    }

    func losePower() { isVerified = false }

    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        let key = try Ed25519Key(secret: secret)
        switch command.ins {
        case 0xA4:
            try require(command.data == Command.aid, else: .fileNotFound)
        case 0xCA where command.cla == 0:
            return ResponseAPDU(try Array(key.publicKey().prefix(4)) + [entries] + key.publicKey())
        case 0x20 where command.p1 == 0xFF:
            isVerified = false
        case 0x20:
            isVerified = tries > 0 && command.data == Array("1234".utf8)
            if !command.data.isEmpty { tries = isVerified ? 3 : tries - min(tries, 1) }
            try require(isVerified, else: StatusWord(0x63, 0xC0 | tries))
        case 0x30:
            try require(isVerified, else: .securityStatusNotSatisfied)
            try require(entries < 3, else: .notEnoughMemory)
            entries += 1
        case 0x2A:
            try require(isVerified, else: .securityStatusNotSatisfied)
            return ResponseAPDU(try key.sign(command.data))
        default:
            throw Failure(.instructionNotSupported)
        }
        return ResponseAPDU()
    }
}

// MARK: Its folder in Methods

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

extension Tap {
    fileprivate var turnstile: Turnstile { connection.session { Turnstile(on: connection) } }
}

private struct TurnstileKeys: KeyHolder {
    var needs: Operation.Needs { .card(application: Turnstile.name) }
    var naming: String { "turnstile:door" }

    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) -> Phase? {
        guard id == "door" else { return nil }
        return .tap { try work(TurnstileSigner(card: $0.turnstile, pin: use.pinSource(of: "turnstile", $0.request))) }
    }

    func keys(on tap: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard let card = tap?.turnstile else { return [] }
        return try Self.survey(["door"]) { _ in try TurnstileSigner(card: card, pin: PINSource { _ in "" }).describe() }
    }
}

private struct TurnstileApplication: Application {
    static let name = "turnstile"
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { connection in
        do { _ = try Turnstile(on: connection).applet.select() } catch is WrongCard { return false }
        return true
    }

    static var samples: [SampleCard] {
        [SampleCard(name, like: ["kind": "turnstile"]) { try VirtualCard(TurnstileChip(tries: 3)) }]
    }

    static var virtualKind: VirtualKind? {
        let tries = Param("tries", .integer(0...3), "Turnstile: its PIN tries.").defaulting(to: 3).namedOnly
        let issued: [Field<String>] = [.optional("pin", .text(example: "1234"), "Of a turnstile card.") { $0 }]
        return VirtualKind(TurnstileChip.self, params: infos(tries), issued: issued) {
            (try VirtualCard(TurnstileChip(tries: tries.value(in: $0))), "1234")
        }
    }

    private let receipts: RecordStore<Receipt>

    init(_ environment: Environment) { receipts = RecordStore("turnstile", in: environment.home) }

    var keyHolder: (any KeyHolder)? { TurnstileKeys() }
    var homeProblem: String? { receipts.problem() }
    var findings: [Finding] { [Finding(.ok, "turnstile", "oiled")] }

    var operations: [Operation] {
        let pin = Param("pin", ValueType.text(bytes: 1...8).secret, "Its PIN.").optional
        let force = Param.force([.lastPinTry, .lastEntry])
        let result = Shape<Int>.object(Field("entries", .integer(example: 1)) { $0 })
        let declaration = Declaration(
            "turnstile.enter", "Lets one person in.", params: infos(pin, force), returns: result,
            errors: [.refused, .cardError] + ErrorKind.ofAsking)
        let enter = Operation(declaration, needs: .card(application: Turnstile.name)) { arguments in
            let given = try pin.value(in: arguments)
            let forced = try force.value(in: arguments)
            return .tap { tap in
                let source = PINSource(forcing: forced) { tries in
                    try tap.request.cardPIN(
                        of: Self.name, given: given,
                        PINQuestion(to: .manage, key: nil, ["Enter the PIN."], triesLeft: tries))
                }
                let entries = try tap.turnstile.enter(pin: source, forcing: forced)
                return .finish(on: .quick) { request in
                    try receipts.update("last", for: request) { $0 = Receipt(entries: entries) }
                    return .done(result.encode(entries))
                }
            }
        }
        let lastDeclaration = Declaration("turnstile.last", "Reads the receipt.", returns: result)
        let last = Operation(lastDeclaration, needs: .host(.quick)) { _ in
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

    @Test func itHasMethodsStepsGuardsAndAKind() {
        let host = LocalHost(configuration)
        #expect(host.outcome("card.identify")["kind"] == "turnstile")
        #expect(host.outcome("turnstile.enter", ["1234"]) == ["entries": 1])
        let steps: JSON = [["method": "turnstile.enter", "params": ["1234"]], ["method": "turnstile.last"]]
        #expect(host.outcome("chain.run", [steps])["results"] == ["0": ["entries": 2], "1": ["entries": 2]])
        #expect(host.outcome("turnstile.enter", ["1234"]) == ["kind": "refused", "guard": "lastEntry"])
        #expect(host.outcome("turnstile.enter", ["pin": "1234", "force": ["lastEntry"]]) == ["entries": 3])
        #expect(host.outcome("turnstile.enter", ["1234"]) == ["kind": "cardError", "sw": "6A84"])
    }

    @Test func itsKeyIsListedAndSignsAndTheCardIsLoggedOut() throws {
        let host = LocalHost(configuration)
        let entry = try #require(host.outcome("key.list")["keys"]?.array?.first)
        #expect(entry["key"] == "turnstile:door" && entry["algorithm"] == "Ed25519")
        let signed = host.outcome("key.sign", ["key": "turnstile:door", "data": "C0FFEE", "pin": "1234"])
        let check: JSON = ["publicKey": entry["publicKey"], "data": "C0FFEE", "signature": signed["signature"]]
        #expect(host.outcome("key.verify", check) == ["valid": true])
        #expect(host.outcome("card.transmit", ["002A000001AA00"])["sw"] == "6982")
    }

    /// The fifth command is ENTER.
    @Test(arguments: [false, true])
    func anEntryIsCountedOnceAcrossARemoval(losesResponse: Bool) {
        let host = LocalHost(configuration)
        _ = host.outcome("sim.fault", ["removeAfter": 4, "loseResponse": .bool(losesResponse)])
        var prompts: [JSON?] = []
        let answer = host.call("turnstile.enter", ["1234"]) { notification in
            guard notification["method"] == "card.tapRequested" else { return }
            prompts.append(notification["params"]?["reason"])
            host.notify("sim.insert", ["default"])
        }
        #expect(answer["result"] == ["entries": 1] && prompts == ["removed"])
    }

    @Test func itsPINIsGuarded() throws {
        let host = LocalHost(configuration)
        let made = host.outcome("sim.create", ["kind": "turnstile", "tries": 2])
        #expect(made["pin"] == "1234")
        _ = host.outcome("sim.insert", [try #require(made["card"])])
        #expect(host.outcome("turnstile.enter", ["0"]) == ["kind": "wrongPin", "triesLeft": 1])
        #expect(host.outcome("turnstile.enter", ["1234"])["guard"] == "lastPinTry")
        for pin in ["1", "1234"] as [JSON] {
            let forced: JSON = ["pin": pin, "force": ["lastPinTry"]]
            #expect(host.outcome("turnstile.enter", forced) == ["kind": "pinBlocked", "triesLeft": 0])
        }
    }

    @Test mutating func itAsksForAMissingPINWithTheTriesThatTheCardTold() {
        #expect(
            LocalHost(configuration).outcome("turnstile.enter") == [
                "kind": "invalidParams", "param": "pin", "triesLeft": 3,
            ])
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
