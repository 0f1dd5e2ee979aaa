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
        typealias Identity = (reader: String, card: Reader.Card, kind: String, applications: [String], uid: [UInt8]?)
        let candidates = applications.filter { $0.probe != nil }
        let kinds = candidates.map { $0.sharedKind ?? $0.name } + ["unknown"]
        let result = Shape<Identity>.object(
            Field("reader", .readerName, nil, \.reader),
            Field("atr", .atr, nil, \.card.atr),
            Field("kind", .oneOf(kinds.reduce(into: []) { if !$0.contains($1) { $0.append($1) } }), nil, \.kind),
            Field("applications", Shape.oneOf(candidates.map { $0.name }).list, "Those that answer.", \.applications),
            .optional("uid", .hex(example: "04A224B2C35E80"), "A contactless card's UID, which may be random.", \.uid),
            .simulated { $0.card })
        let declaration = Declaration(
            "card.identify", "Tells what kind of card this is, with harmless commands only.", returns: result,
            errors: [.badResponse])
        return Operation(declaration, needs: .card(application: nil)) { _ in
            .tap { tap in
                let connection = tap.connection
                connection.forgetSelections()
                let uid = try connection.readUID()
                var found: [any Application.Type] = []
                for candidate in candidates
                where try !connection.atr.isStorageTag && candidate.probe?(connection) == true {
                    found.append(candidate)
                    // One that has its card to itself spares the other probes.
                    if candidate.sharedKind == nil { break }
                }
                let owner = connection.atr.isStorageTag ? candidates.first { $0.ownsStorageTags } : found.first
                let kind = owner.map { $0.sharedKind ?? $0.name } ?? "unknown"
                return .done(result.encode((tap.reader, tap.card, kind, found.map { $0.name }, uid)))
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
        return Operation(declaration, needs: .rawCard) { arguments in
            let command = try apdu.value(in: arguments)
            let isRaw = try raw.value(in: arguments)
            return .tap { tap in
                tap.connection.confirmCard()
                tap.connection.forgetSelections()
                return .done(Shape.response.encode(try tap.connection.relay(command, isRaw: isRaw)))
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
        return Operation(declaration, needs: .rawCard) { arguments in
            let idle = try idle.value(in: arguments)
            return .tap { tap in
                tap.hold(whileIdleFor: idle)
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
