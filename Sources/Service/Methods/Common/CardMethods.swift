import Desk
import JSON
import JSONRPC
import SmartCard

/// `card.*`: what works with a card of any kind.
struct CardMethods {
    let readers: Readers
    let applications: [any Application.Type]

    /// Those that a chain can use.
    var steps: [Operation] { [identify, transmit] }

    var methods: [Method] {
        [wait] + steps.map { $0.method(at: readers.desk) } + [hold.method(at: readers.desk, isStep: false), release]
    }

    private var wait: Method {
        let event = Param<CardEvent>(
            "for", .anyCase, "What to wait for: a card that is there, gone, or newly presented.", example: "present"
        ).defaulting(to: "present")
        let result = Shape<Reader>.object(
            Field("reader", .readerName, nil, \.name), .optional("atr", .atr, "Absent once the card is.", \.card?.atr))
        let declaration = Declaration(
            "card.wait", "Waits for a card to come or go. It sends nothing to the card.", params: infos(event),
            returns: result)
        return Method(
            declaration.withWaitOptions,
            .deferred { arguments, call in
                try readers.wait(
                    for: event.value(in: arguments), WaitOptions(arguments), call: call, encode: result.encode)
            })
    }

    private var identify: Operation {
        typealias Identity = (reader: String, atr: ATR, kind: String, applications: [String], uid: [UInt8]?)
        let probes = applications.compactMap { application in
            application.probe.map { (kind: application.name, isPresent: $0) }
        }
        let result = Shape<Identity>.object(
            Field("reader", .readerName, nil, \.reader), Field("atr", .atr, nil, \.atr),
            Field("kind", .oneOf(probes.map(\.kind) + ["tag", "unknown"]), nil, \.kind),
            Field("applications", Shape.oneOf(probes.map(\.kind)).list, "Those that answer.", \.applications),
            .optional("uid", .hex(example: "04A224B2C35E80"), "A contactless card's UID, which may be random.", \.uid),
            .simulated { $0.atr })
        let declaration = Declaration(
            "card.identify", "Tells what kind of card this is, with harmless commands only.", returns: result,
            errors: [.badResponse])
        return Operation(declaration, needs: .card(application: nil)) { _ in
            .tap { card in
                card.disturbSessions()
                let uid = try card.readUID()
                guard !card.atr.isStorageTag else {
                    return .done(result.encode((card.reader, card.atr, "tag", [], uid)))
                }
                // No card has two of these applications, so the first that answers spares the other probes.
                let found = try probes.first { try $0.isPresent(card) }?.kind
                return .done(result.encode((card.reader, card.atr, found ?? "unknown", found.map { [$0] } ?? [], uid)))
            }
        }
    }

    private var transmit: Operation {
        let apdu = Param(
            "apdu", ValueType.hex(bytes: 4...65_544).secret, "The command, sent as given.",
            example: "00A404000C313132323333343435353636")
        let raw = Param("raw", .boolean, "Return 61xx and 6Cxx instead of following them.").defaulting(to: false)
        let declaration = Declaration(
            "card.transmit", "Sends one APDU and returns any status. It selects nothing and passes by every guard.",
            params: infos(apdu, raw), returns: Shape.response, errors: [.badResponse])
        return Operation(declaration, needs: .card(application: nil)) { arguments in
            let command = try apdu.value(in: arguments)
            let isRaw = try raw.value(in: arguments)
            return .tap { card in
                card.confirmCard()
                card.disturbSessions()
                return .done(Shape.response.encode(try card.relay(command, isRaw: isRaw)))
            }
        }
    }

    private var hold: Operation {
        let idle = Param(
            "holdMs", ValueType.milliseconds(1...Int(Int32.max)), "How long the hold lasts without a request.",
            example: 5000
        ).defaulting(to: 30_000)
        let declaration = Declaration(
            "card.hold", "Keeps the card's transaction open across requests, until release, removal or idleness.",
            params: infos(idle), returns: .nothing)
        return Operation(declaration, needs: .card(application: nil)) { arguments in
            let idle = try idle.value(in: arguments)
            return .tap { card in
                card.hold(whileIdleFor: idle)
                return .done([:])
            }
        }
    }

    private var release: Method {
        let resets = Param("reset", .boolean, "Also reset the card, so that it forgets whatever was verified.")
            .defaulting(to: false).namedOnly
        let declaration = Declaration(
            "card.release", "Ends a hold, after the requests before it. It never waits for a card.",
            params: infos(resets), returns: .nothing)
        return Method(
            declaration.withWaitOptions,
            .deferred { arguments, call in
                try readers.desk.release(WaitOptions(arguments), resets: resets.value(in: arguments), for: call)
            })
    }
}
