import Desk
import JSONRPC
import Simulator

/// `sim.*`: the hand that taps and lifts virtual cards.
enum SimulatorMethods {
    static func methods(_ reader: VirtualReader) -> [Method] {
        let card = Param("card", .text(bytes: 1...64), #"A name from sim.create, or "default"."#, example: "default")
        let latency = Param("latencyMs", ValueType.milliseconds(0...3_600_000), "The delay of each APDU.", example: 20)
        return [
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

    private static func fault(in reader: VirtualReader) -> Method {
        let answers = Param(
            "removeAfter", .integer(0...Int(Int32.max)), "How many more APDUs are answered.", example: 3)
        let losesResponse = Param("loseResponse", .boolean, "The card still carries out the next one.")
        let tears = Param("tear", .boolean, "The card loses power in the middle of the next one.")
        let stays = Param("stays", .boolean, "The exchange fails, and the card stays on the reader.")
        return Method(
            "sim.fault", "Lifts the card once, at an APDU of your choice. It replaces a pending fault.",
            params: answers, losesResponse.defaulting(to: false), tears.defaulting(to: false),
            stays.defaulting(to: false).namedOnly, returns: .nothing
        ) { answers, losesResponse, tears, stays in
            let reach: VirtualReader.Fault.Reach =
                switch (tears, losesResponse) {
                case (true, _): .torn
                case (false, true): .executed
                case (false, false): .undelivered
                }
            reader.schedule(.init(after: answers, reach, cardStays: stays))
        }
    }
}
