import Bytes
import JSON
import JSONRPC
import Methods
import SmartCard
import Testing
import Worker

@testable import Passport
@testable import Simulator

/// A virtual passport whose answers a test may change, even beneath secure messaging.
final class MeddledPassport: Chip {
    /// A command as the chip reads it, and the answer that it would give.
    struct Exchange {
        let command: APDU
        let isProtected: Bool
        /// How many commands with this instruction came before.
        let round: Int
        var answer: ResponseAPDU
        /// Makes objects that go under a good MAC, in place of those that would hold the answer.
        var forge: ((SecureMessaging) throws -> [TLV])?
    }

    private let issued: IssuedPassport
    private let chip: PassportChip
    private let meddle: (inout Exchange) -> Void
    private let reader = VirtualReaders()
    private(set) var commands: [APDU] = []

    init(_ configure: (inout PassportOptions) -> Void = { _ in }, meddle: @escaping (inout Exchange) -> Void) throws {
        var options = PassportOptions()
        configure(&options)
        issued = try PassportFactory.issue(options)
        let inner: (any Chip)? = if case .made(let chip, _) = issued.card.body { chip } else { nil }
        chip = try #require(inner as? PassportChip)
        self.meddle = meddle
    }

    /// What `passport.read` makes of it: an error's kind, or the verdict on the chip.
    func read(byCAN: Bool = false, liftedAfter answers: Int? = nil) throws -> String? {
        var configuration = Configuration()
        configuration.simulation = Simulation(on: reader)
        let host = LocalHost(configuration)
        let name = try reader.add(VirtualCard(self))
        try reader.insert(name)
        if let answers { reader.schedule(.init(after: answers, .undelivered)) }
        let answer = host.call(
            "passport.read",
            [
                "mrz": byCAN ? nil : JSON(issued.mrz.lines), "can": byCAN ? .string(issued.can) : nil,
                "trust": [.string(issued.csca.text)], "reader": .string(Reader.simulatedName),
            ]
        ) { if $0["method"] == "card.tapRequested" { _ = try? reader.insert(name) } }
        return (answer["error"]?["data"]?["kind"] ?? answer["result"]?["verification"]?["chip"])?.string
    }

    func losePower() { chip.losePower() }

    func process(_ outer: APDU, tearing: Bool) throws -> ResponseAPDU {
        var keys = outer.cla & 0x0C == 0x0C ? chip.session : nil
        let command = try keys?.unprotect(outer) ?? outer
        var opener = keys
        let real: ResponseAPDU
        do { real = try chip.process(outer, tearing: tearing) } catch { real = ResponseAPDU(status: error.status) }
        let opened = try? opener?.unprotect(real)

        var exchange = Exchange(
            command: command, isProtected: opened != nil, round: commands.count { $0.ins == command.ins },
            answer: opened ?? real)
        commands.append(command)
        meddle(&exchange)
        guard var keys, exchange.isProtected else { return exchange.answer }
        guard let objects = try exchange.forge?(keys).flatMap(\.encoded) else {
            return try keys.protect(exchange.answer, to: command.ins)
        }
        keys.advance()
        return ResponseAPDU(objects + TLV(0x8E, try keys.mac(keys.cipher.pad(keys.counter + objects))).encoded)
    }
}
