import JSON
import JSONRPC
import Methods
import Posix
import Testing

@testable import Simulator
@testable import Worker

/// Random calls and chains, with wrong secrets, removals, swaps, cancels and restarts, against a plain model.
/// Meanwhile a second host, of which the worker knows nothing, spends PIN tries.
///
/// `CARDPIPE_MODEL_STEPS` makes the run longer.
@Suite(.serialized) struct ModelTests {
    private static let stepsAWalk = 250
    private static let walks = (Process.environment("CARDPIPE_MODEL_STEPS").flatMap { Int($0) } ?? 5000) / stepsAWalk

    @Test func nothingIsLost() throws {
        // Walks that never got near the dangers would prove nothing. Cancels race, so more may be needed to meet all.
        let dangers = [
            "ok", "wrongPin", "wrongSecret", "missingKey", "cancelled", "cardRemoved", "restart", "swap", "resume",
            "lastPinTry", "macFailures", "replaceKey", "second host", "readerError",
        ]
        var tally: [String: Int] = [:]
        for seed in 1...Self.walks + 100 where seed <= Self.walks || dangers.contains(where: { tally[$0] == nil }) {
            let walk = try Walk(seed: UInt64(seed))
            for _ in 0..<Self.stepsAWalk { try walk.step() }
            try walk.finish()
            tally.merge(walk.tally, uniquingKeysWith: +)
        }
        print("Model:", tally.sorted { $0.key < $1.key }.map { "\($0.key) \($0.value)" }.joined(separator: ", "))
        for danger in dangers { #expect(tally[danger] != nil, "\(danger)") }
    }
}

private final class Walk {
    private(set) var tally: [String: Int] = [:]
    private var chance: Seeded
    private let seed: UInt64
    private let home: Scratch
    private let reader = VirtualReaders()
    private var host: LocalHost
    private var cards: [ModelledCard] = []
    private var isCalm = true

    private var habit: Habit { Habit.allCases[Int(seed) % Habit.allCases.count] }

    init(seed: UInt64) throws {
        self.seed = seed
        chance = Seeded(state: seed)
        home = try Scratch()
        host = LocalHost(home: home.path, reader: reader)
        for (isActive, hasSeed) in [(true, true), (false, true), (false, false)] {
            cards.append(try ModelledCard(isActive: isActive, hasSeed: hasSeed, on: reader, chance: &chance))
        }
    }

    func step() throws {
        let card = chance.pick(cards)
        var actions = [try card.randomAction(from: card.expected, habit: habit, &chance)]
        while actions.count < 4, chance.oneIn(5), let last = actions.last, let after = last.after, !last.mayChangeSeed {
            actions.append(try card.randomAction(from: after, habit: habit, &chance))
        }
        let seeds = cards.map(\.chip.coinManager.seed)
        if chance.oneIn(3) { reader.remove() }
        letSecondHostUse(card)
        try reader.insert(card.name)

        let reach =
            chance.oneIn(3) ? chance.pick([.undelivered, .executed, .torn] as [VirtualReaders.Fault.Reach]) : nil
        let reply = try run(
            actions, on: card, fault: reach.map { .init(after: chance.number(0...14), $0, cardStays: chance.oneIn(4)) })
        try judge(reply, to: actions, on: card)

        for (other, seed) in zip(cards, seeds) {
            try #require(other.actual == other.expected, "seed \(self.seed): \(actions.map(\.method))")
            try #require(
                other.chip.wallet.state != .blocked && other.chip.coinManager.triesLeft > 0, "seed \(self.seed)")
            let mayChange = seed == nil || (other === card && actions.contains(where: \.mayChangeSeed))
            try #require(mayChange || other.chip.coinManager.seed == seed, "seed \(self.seed)")
        }
    }

    /// Every key that was acknowledged must read back through the wire, whatever happened to its card and its home.
    func finish() throws {
        reader.schedule(.init(after: .max, .undelivered))
        for card in cards where card.expected.isActive && !card.isTorn {
            try reader.insert(card.name)
            let activationData = [
                .string(card.activationData.password.hex), .string(card.activationData.commonSecret.hex), card.serial,
            ]
            _ = try answer(to: host.send("ton.createKeyForHmac", .array(activationData)), wanting: card)
            _ = try answer(to: host.send("ton.generateSeedAndGetHashes", [:]), wanting: card)
            for key in card.expected.keys {
                let id = host.send(
                    "ton.getKeyFromKeyChain", ["keyHmac": try card.id(of: key), "force": ["macFailures"]])
                try #require(
                    try answer(to: id, wanting: card)["result"]?["message"] == .string(key.hex), "seed \(seed)")
            }
        }
        host.stop()
        #expect(host.nextMessage(by: .now) == nil)
    }

    private func run(_ actions: [Action], on card: ModelledCard, fault: VirtualReaders.Fault?) throws -> JSON {
        reader.schedule(fault ?? .init(after: .max, .undelivered))
        // A torn write is always given its card back: abandoning one has tests of its own.
        let staysAway = fault != nil && fault?.reach != .torn && chance.oneIn(3)
        isCalm = fault == nil
        let steps = actions.map { ["method": .string($0.method), "params": .object($0.params)] as JSON }
        let isAlone = actions.count == 1 && (actions[0].method.hasSuffix("KeyForHmac") || !staysAway)
        let id =
            isAlone
            ? host.send(actions[0].method, .object(actions[0].params))
            : host.send("chain.run", ["steps": .array(steps), "timeoutMs": staysAway ? 0 : nil])

        guard fault?.reach != .torn, chance.oneIn(12) else { return try answer(to: id, wanting: card) }
        isCalm = false
        sleep(for: .microseconds(chance.number(0...600)))
        guard chance.oneIn(2) else {
            host.cancel(id)
            return try answer(to: id, wanting: card)
        }
        tally["restart", default: 0] += 1
        host.stop()
        let reply = try answer(to: id, wanting: card)
        try #require(host.nextMessage(by: .now) == nil)
        host = LocalHost(home: home.path, reader: reader)
        return reply
    }

    /// A phone, or another program, guesses at the PIN. It leaves the last try, and now and then it guesses right.
    private func letSecondHostUse(_ card: ModelledCard) {
        guard chance.oneIn(10) else { return }
        tally["second host", default: 0] += 1
        let manager = card.chip.coinManager
        for _ in 0..<chance.number(1...9) where manager.triesLeft > 1 { _ = manager.verify(Array("none".utf8)) }
        if chance.oneIn(3) { _ = manager.verify(manager.pin) }
        manager.forgetVerification()
    }

    /// Plays the user until the request is answered. An answer to any other id is one too many.
    private func answer(to id: JSON, wanting card: ModelledCard) throws -> JSON {
        var hasTriedAnother = false
        while true {
            let message = try #require(host.nextMessage(by: .now + .seconds(60)))
            guard let method = message["method"] else {
                try #require(message["id"] == id, "seed \(seed)")
                return message
            }
            guard method == "card.tapRequested" else { continue }
            if !hasTriedAnother { letSecondHostUse(card) }
            // A request that has not identified a seedless card is free to take it for its own.
            let strangers = cards.filter { $0 !== card && $0.chip.coinManager.hasSeed }
            let swaps = !hasTriedAnother && !strangers.isEmpty && chance.oneIn(3)
            hasTriedAnother = true
            tally[swaps ? "swap" : "resume", default: 0] += 1
            try reader.insert(swaps ? chance.pick(strangers).name : card.name)
        }
    }

    private func judge(_ reply: JSON, to actions: [Action], on card: ModelledCard) throws {
        let context: Comment = "seed \(seed): \(actions.map(\.method)) gave \(reply.text.prefix(400))"
        guard let error = reply["error"]?["data"] else {
            tally["ok", default: 0] += 1
            let results = reply["result"]?["results"]?.object?.members.map(\.value) ?? [reply["result"] ?? .null]
            for (action, result) in zip(actions, results) {
                card.expected = try #require(action.after, context)
                try #require(action.message == nil || action.message == result["message"], context)
            }
            return
        }
        let kind = error["kind"]?.string ?? ""
        tally[error["guard"]?.string ?? kind, default: 0] += 1
        let before = card.expected
        let completed = error["completed"]?.array?.count ?? 0
        for action in actions.prefix(completed) { card.expected = try #require(action.after, context) }
        guard let failed = actions.dropFirst(completed).first else { return }

        switch (error["outcome"]?.string, error["guard"]) {
        case ("notDone", _):
            try #require(!isCalm && card.actual == before, context)
        case ("unknown", _), (_, "zeroKey"):
            try #require(!isCalm || card.isTorn, context)
            try #require(([card.expected, failed.after] + failed.midway).contains(card.actual), context)
            card.expected = card.actual
        default:
            // The model knows nothing of the home's keys and counts, nor of whether there is a seed.
            let seedExcuse = !card.chip.coinManager.hasSeed ? "6F02" : failed.method == "ton.generateSeed" ? "9B02" : ""
            let isExcused = kind == "missingKey" || kind == "refused" || error["sw"]?.string == seedExcuse
            try #require(failed.after == nil || isExcused, context)
            // Even an activation that fails must first reset a card without a seed.
            if failed.midway.first == card.actual { card.expected = card.actual }
        }
    }
}

extension LocalHost {
    fileprivate convenience init(home: Path, reader: VirtualReaders) {
        var configuration = Configuration()
        configuration.simulation = Simulation(on: reader)
        configuration.homePath = home
        self.init(configuration)
    }

    fileprivate func cancel(_ id: JSON) { notify("$/cancelRequest", ["id": id]) }

    fileprivate func stop() { shutdown.abort(within: .seconds(60)) }
}
