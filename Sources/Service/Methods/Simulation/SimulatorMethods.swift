import Desk
import JSONRPC
import Posix
import Simulator

/// `sim.*`: the hand that taps and lifts virtual cards, and plugs their readers in.
struct SimulatorMethods {
    let readers: VirtualReaders
    /// How many cards `sim.create` is still storing.
    let unstored: Monitor<Int>
    /// Turns a part of a reader's name, or none, into what a request for a card would take it for.
    let resolve: (String?) throws(RPCError) -> String?

    private let reader = Param(
        "reader", .text(bytes: 1...256), "A reader's name or a unique part of it. Without it, the first reader."
    ).optional.namedOnly

    var methods: [Method] {
        let card = Param("card", .text(bytes: 1...64), #"A name from sim.create, or "default"."#, example: "default")
        let latency = Param("latencyMs", ValueType.milliseconds(0...3_600_000), "The delay of each APDU.", example: 20)
        return [
            Method(
                "sim.insert", "Puts a card on a reader, in place of the one that is there.", params: card, reader,
                returns: .nothing, errors: [.notFound, .noReader, .corrupt, .storage]
            ) { card, reader in
                let reader = try resolve(reader)
                if try readers.insert(card, on: reader) { return }
                // A host need not wait for sim.create's answer, and the requests after this one count on the card.
                unstored.wait { $0 == 0 }
                guard try readers.insert(card, on: reader) else {
                    throw RPCError(.notFound, "There is no virtual card \(card.quoted). sim.create makes one.")
                }
            },
            Method(
                "sim.remove", "Lifts the card, which cuts its power.", params: reader, returns: .nothing,
                errors: [.noReader]
            ) { readers.remove(from: try resolve($0)) },
            fault, touch, addReader, removeReader,
            Method("sim.configure", "Slows the virtual readers down.", params: latency, returns: .nothing) {
                readers.setLatency($0)
            },
            Method(
                "sim.stats", "Counts the APDUs that have reached any card.",
                returns: .object(Field("apdus", .integer(example: 6)) { $0 })
            ) { readers.commandCount },
        ]
    }

    private var touch: Method {
        let withholds = Param("withhold", .boolean, "Let the wait run out instead, at once.").defaulting(to: false)
        return Method(
            "sim.touch", #"Touches a security key that was made with touch: "manual", now or when it next waits."#,
            params: withholds, reader, returns: .nothing, errors: [.noReader]
        ) { withholds, reader in readers.touch(isGiven: !withholds, on: try resolve(reader)) }
    }

    private var addReader: Method {
        let name = Param("name", .text(bytes: 1...128), "The new reader's name.", example: "second reader")
        return Method(
            "sim.addReader", "Plugs an empty reader in.", params: name, returns: .nothing, errors: [.alreadyExists]
        ) { name in
            guard readers.names.count < VirtualReaders.limit else {
                throw RPCError.invalidParam("name", "There are \(VirtualReaders.limit) readers, which is the limit.")
            }
            guard !readers.names.contains(name) else {
                throw RPCError(.alreadyExists, "There is a reader \(name.quoted) already.")
            }
            readers.plugIn(name)
        }
    }

    private var removeReader: Method {
        let name = Param("name", .text(bytes: 1...256), "Its name or a unique part of it.", example: "second reader")
        return Method(
            "sim.removeReader", "Unplugs a reader. Its card loses power, and can be put on another.", params: name,
            returns: .nothing, errors: [.noReader]
        ) { readers.unplug(try resolve($0) ?? $0) }
    }

    private var fault: Method {
        let answers = Param(
            "removeAfter", .integer(0...Int(Int32.max)), "How many more APDUs are answered.", example: 3)
        let losesResponse = Param("loseResponse", .boolean, "The card still carries out the next one.")
        let tears = Param("tear", .boolean, "The card loses power in the middle of the next one.")
        let stays = Param("stays", .boolean, "The exchange fails, and the card stays on the reader.")
        return Method(
            "sim.fault", "Lifts the card once, at an APDU of your choice. It replaces a pending fault.",
            params: answers, losesResponse.defaulting(to: false), tears.defaulting(to: false),
            stays.defaulting(to: false).namedOnly, reader, returns: .nothing, errors: [.noReader]
        ) { answers, losesResponse, tears, stays, reader in
            let reach: VirtualReaders.Fault.Reach =
                switch (tears, losesResponse) {
                case (true, _): .torn
                case (false, true): .executed
                case (false, false): .undelivered
                }
            readers.schedule(.init(after: answers, reach, cardStays: stays), on: try resolve(reader))
        }
    }
}
