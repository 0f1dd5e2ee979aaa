import Bytes
import JSONRPC
import Simulator

/// `sim.*`: the hand that makes, taps and lifts virtual cards.
enum SimulatorMethods {
    private enum Kind: String, CaseIterable {
        case ton
        case blank
    }

    static func methods(_ reader: VirtualReader) -> [Method] {
        let card = Param("card", .text(bytes: 1...64), #"A name from sim.create, or "default"."#, example: "default")
        let latency = Param("latencyMs", ValueType.milliseconds(0...3_600_000), "The delay of each APDU.", example: 20)
        return [
            create(in: reader),
            Method(
                "sim.insert", "Puts a card on the reader, in place of the one that is there.", params: card,
                returns: .nothing, errors: [.notFound]
            ) { card in
                guard reader.insert(card) else {
                    throw RPCError(.notFound, "There is no virtual card \(card.quoted). sim.create makes one.")
                }
            },
            Method("sim.remove", "Lifts the card, which cuts its power.", returns: .nothing) { reader.remove() },
            fault(in: reader),
            Method("sim.configure", "Slows the virtual reader down.", params: latency, returns: .nothing) {
                reader.setLatency($0)
            },
            Method(
                "sim.stats", "Counts the APDUs that have reached any card.",
                returns: .object(Field("apdus", .integer(example: 6)) { $0 })
            ) { reader.commandCount },
        ]
    }

    private static func create(in reader: VirtualReader) -> Method {
        let kind = Param<Kind>("kind", .anyCase, "A TON card, or a blank one without applications.", example: "ton")
        let stage = Param<TonFactory.Stage>("state", .anyCase, "A TON card's state; active if absent.", example: "new")
        let seed = Param("seed", .boolean, "Whether a TON card has a seed. All but an installed one do by default.")

        let sample = TonCardPapers.sample
        let summary = "Absent for a card that is not personalised."
        let result = Shape<(name: String, papers: TonCardPapers?)>.object(
            Field("card", .text(example: "card-2"), "The name for sim.insert.", \.name),
            .optional("serialNumber", .text(example: sample.serialNumber), summary, \.papers?.serialNumber),
            .optional(
                "authenticationPassword", .hex(bytes: 128, example: sample.password.hex), summary, \.papers?.password),
            .optional(
                "commonSecret", .hex(bytes: 32, example: sample.commonSecret.hex), summary, \.papers?.commonSecret),
            .optional(
                "initialVector", .hex(bytes: 16, example: sample.initialVector.hex), summary, \.papers?.initialVector))

        return Method(
            "sim.create", "Makes a virtual card, off the reader. The worker does not learn its MAC key.",
            params: kind, stage.optional, seed.optional, returns: result
        ) { kind, stage, seed in
            guard kind == .ton else {
                guard stage == nil, seed == nil else {
                    throw RPCError.invalidParam(
                        stage == nil ? "seed" : "state", "Only a TON card has a state or a seed.")
                }
                return (reader.add(try VirtualCard(BlankChip())), nil)
            }
            let papers = try TonCardPapers.random()
            let card = try TonFactory.card(stage ?? .active, papers: papers, hasSeed: seed ?? (stage != .installed))
            return (reader.add(card), stage == .installed ? nil : papers)
        }
    }

    private static func fault(in reader: VirtualReader) -> Method {
        let answers = Param(
            "removeAfter", .integer(0...Int(Int32.max)), "How many more APDUs are answered.", example: 3)
        let losesResponse = Param("loseResponse", .boolean, "The card still carries out the next one.")
        let tears = Param("tear", .boolean, "The card loses power in the middle of the next one.")
        return Method(
            "sim.fault", "Lifts the card once, at an APDU of your choice. It replaces a pending fault.",
            params: answers, losesResponse.defaulting(to: false), tears.defaulting(to: false), returns: .nothing
        ) { answers, losesResponse, tears in
            reader.schedule(.init(after: answers, tears ? .torn : losesResponse ? .executed : .undelivered))
        }
    }
}
