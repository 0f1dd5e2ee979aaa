import JSONRPC
import SmartCard

/// `card.*`: what works with a card of any kind.
struct CardMethods {
    let readers: Readers
    let applications: [CardApplication]

    /// The two that a chain can use.
    var operations: [Operation] { [identify, transmit] }

    var methods: [Method] { [wait] + operations.map { $0.method(at: readers.desk) } + [hold, release] }

    private var wait: Method {
        let event = Param<CardWaits.Event>(
            "for", .anyCase, "What to wait for: a card that is there, gone, or newly presented.", example: "present"
        ).defaulting(to: "present")
        let result = Shape<Reader>.object(
            Field("reader", .readerName, nil, \.name), .optional("atr", .atr, "Absent once the card is.", \.card?.atr))
        let declaration = Declaration(
            "card.wait", "Waits for a card to come or go. It sends nothing to the card.", params: infos(event),
            returns: result)
        return Method(
            declaration.withTapOptions,
            .deferred { arguments, call in
                let event = try event.value(in: arguments)
                let options = try TapOptions(arguments)
                readers.system.refresh()
                try readers.waits.add(event, options, for: call, encode: result.encode)
            })
    }

    private var identify: Operation {
        typealias Identity = (reader: String, atr: ATR, kind: String, uid: [UInt8]?)
        let result = Shape<Identity>.object(
            Field("reader", .readerName, nil, \.reader), Field("atr", .atr, nil, \.atr),
            Field("kind", .oneOf(applications.map(\.kind) + ["unknown"]), nil, \.kind),
            .optional("uid", .hex(example: "04A224B2C35E80"), "A contactless card's UID, which may be random.", \.uid),
            .simulated { $0.atr })
        let declaration = Declaration(
            "card.identify", "Tells what kind of card this is, with harmless commands only.", returns: result,
            errors: [.badResponse])
        func identify(_ tap: RequestTap) throws -> JSON {
            tap.confirmCard()
            tap.disturbSessions()
            // On a contact reader this command would go to the card itself.
            let answer = tap.atr.isContactless ? try tap.exchange(Transmission("GET_UID", APDU.getUID.encoded)) : nil
            let uid = answer.flatMap { $0.status == .success && !$0.data.isEmpty ? $0.data : nil }
            let kind = try applications.first { try $0.isPresent(tap) }?.kind ?? "unknown"
            return result.encode((tap.reader, tap.atr, kind, uid))
        }
        return Operation(declaration: declaration, preparation: .card { _ in identify })
    }

    private var transmit: Operation {
        let apdu = Param(
            "apdu", ValueType.hex(bytes: 4...65_544).secret, "The command, sent as given.",
            example: "00A404000C313132323333343435353636")
        let raw = Param("raw", .boolean, "Return 61xx and 6Cxx instead of following them.").defaulting(to: false)
        let declaration = Declaration(
            "card.transmit", "Sends one APDU and returns any status. It selects nothing and passes by every guard.",
            params: infos(apdu, raw), returns: Shape.response, errors: [.badResponse])
        return Operation(
            declaration: declaration,
            preparation: .card { arguments in
                let command = try apdu.value(in: arguments)
                let isRaw = try raw.value(in: arguments)
                return { tap in
                    tap.confirmCard()
                    tap.disturbSessions()
                    return Shape.response.encode(try tap.relay(command, isRaw: isRaw))
                }
            })
    }

    private var hold: Method {
        let idle = Param(
            "holdMs", ValueType.milliseconds(1...Int(Int32.max)), "How long the hold lasts without a request.",
            example: 5000
        ).defaulting(to: 30_000)
        let declaration = Declaration(
            "card.hold", "Keeps the card's transaction open across requests, until release, removal or idleness.",
            params: infos(idle), returns: .nothing)
        return Method(declaration, at: readers.desk) { arguments in
            let idle = try idle.value(in: arguments)
            func hold(_ tap: RequestTap) -> JSON {
                tap.gripChanges.append(.hold(idle: idle))
                return [:]
            }
            return CardTask(application: nil, run: hold) { $0 }
        }
    }

    private var release: Method {
        let declaration = Declaration(
            "card.release", "Ends a hold, after the requests before it. It never waits for a card.",
            params: TapOptions.params, returns: .nothing, errors: [.cancelled, .noService, .noReader])
        return Method(
            declaration,
            .deferred { arguments, call in
                try readers.desk.release(reader: TapOptions(arguments).reader, for: call)
            })
    }
}
