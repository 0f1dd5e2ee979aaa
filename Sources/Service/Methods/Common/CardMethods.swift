import Bytes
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
        let result = Shape<CardIdentity>.object(CardIdentity.fields(for: applications) { $0 })
        let declaration = Declaration(
            "card.identify", "Tells what kind of card this is, with harmless commands only.", returns: result,
            errors: [.badResponse])
        return Operation(declaration, needs: .card(application: nil)) { _ in
            .tap { .done(result.encode(try CardIdentity(on: $0, probing: applications))) }
        }
    }

    private var transmit: Operation {
        let apdu = Param(
            "apdu", ValueType.hex(bytes: 4...65_544).secret, "The command, sent as given.",
            example: "00A404000C313132323333343435353636")
        let raw = Param("raw", .boolean, "Return 61xx and 6Cxx instead of following them.").defaulting(to: false)
        let expected = Param(
            "expectSw", .statusPatterns, "A status such as 9000 or 63CX, or a list of them. Any other is cardError."
        ).optional.namedOnly
        let declaration = Declaration(
            "card.transmit", "Sends one APDU and returns any status. It selects nothing and passes by every guard.",
            params: infos(apdu, raw, expected), returns: Shape.response, errors: [.cardError, .badResponse])
        return Operation(declaration, needs: .rawCard) { arguments in
            let command = try apdu.value(in: arguments)
            let isRaw = try raw.value(in: arguments)
            let expected = try expected.value(in: arguments)
            return .tap { tap in
                tap.connection.confirmCard()
                tap.connection.forgetSelections()
                let response = try tap.connection.relay(command, isRaw: isRaw)
                guard expected?.contains(where: { $0.matches(response.status.bytes) }) ?? true else {
                    let status = response.status
                    throw CardError(
                        .declined, "The card answered \(status), which expectSw does not allow.", status: status)
                }
                return .done(Shape.response.encode(response))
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

extension ValueType<[HexPattern]> {
    fileprivate static var statusPatterns: Self {
        let one = ValueType<String>.text(bytes: 4...8)
        let list = one.list(count: 1...256)
        let schema = list.schema.merging(["type": ["string", "array"]])
        return Self("four hex digits with X for any, or a list of up to 256 such", schema: schema) {
            json throws(InvalidValue) in
            let patterns = try (json.array == nil ? [one.decode(json)] : list.decode(json)).map(HexPattern.init)
            guard patterns.allSatisfy({ $0?.byteCount == 2 && $0?.isOpenEnded == false }) else {
                throw InvalidValue("it has other characters, or more or fewer")
            }
            return patterns.compactMap { $0 }
        }
    }
}
