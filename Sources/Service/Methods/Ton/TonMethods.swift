import Desk
import JSONRPC
import SmartCard
import TonCard

/// `ton.*`: the card API's functions, with its names and its order of params. The extensions hold the tables.
struct TonMethods {
    typealias Params = TonParams

    /// What a method that sends a MAC can end with, and one that sends a PIN as well.
    static let macErrors: [ErrorKind] = [.missingKey, .refused, .corrupt, .storage, .unavailable]
    static let pinErrors = macErrors + [.wrongPin, .pinBlocked]

    /// Where its card operations prepare and finish.
    static let queue = HostQueue("ton")

    let keys: MACKeys
    let readers: Readers
    let sampleKey: SampleKey?

    var operations: [Operation] { hostKeys + activation + coinManager + signing + keychain + recovery + recoveryRecord }

    /// The request that a method's body works for, and the guards that it overrides.
    struct Caller {
        let request: RequestContext
        let forced: Set<Guard>
    }

    /// A method that needs no card.
    func host<each Value, Result>(
        _ name: String, _ summary: String, params: repeat Param<each Value>, returns result: Shape<Result>,
        errors: [ErrorKind] = [.corrupt, .storage], storesKey: Bool = false,
        _ body: @escaping (Caller, repeat each Value) throws -> Result
    ) -> Operation {
        let declaration = Declaration(
            "ton.\(name)", summary, params: infos(repeat each params) + infos(Params.force), returns: result,
            errors: errors)
        return Operation(declaration, needs: .host(.quick), annotate: RPCError.inTonEnvelope) {
            [keys, sampleKey] arguments in
            let values = Values(repeat try (each params).value(in: arguments))
            let forced = try Params.force.value(in: arguments)
            var work = Phase.finish(on: .quick) { request in
                .done(result.encode(try body(Caller(request: request, forced: forced), repeat each values.all)))
            }
            if storesKey { work = keys.preparingToSeal(before: work, on: .quick) }
            return sampleKey?.storing(before: work, on: .quick) ?? work
        }
    }

    /// How a card method takes the serial number that it holds the card against.
    enum Naming {
        case optional
        /// As its first param, as the `checkSerialNumberAnd...` functions do.
        case required
        /// The method erases something, so the `unnamedCard` guard insists.
        case guarded
    }

    /// One call's way to its card.
    struct CardCall {
        let named: SerialNumber?
        let forced: Set<Guard>
        let keys: MACKeys

        func card(in tap: Tap) -> TonCard {
            let card = tap.connection.session { TonCard(on: tap.connection, keyGuard: keys.keyGuard(for: tap.request)) }
            card.expectedSerialNumber = named
            card.forcedGuards = forced
            return card
        }
    }

    /// A method that is all APDUs.
    ///
    /// Swift 6.0 crashes as it specialises this for a pack, also if the body is split, so the attribute forbids that.
    @_semantics("optimize.sil.specialize.generic.never")
    func card<each Value, Result>(
        _ name: String, _ summary: String, naming: Naming = .optional, params: repeat Param<each Value>,
        returns result: Shape<Result>, errors: [ErrorKind] = [], storesKey: Bool = false,
        _ body: @escaping (TonCard, repeat each Value) throws -> Result
    ) -> Operation {
        let sendsMAC = errors.contains(.missingKey)
        let own = infos(repeat each params)
        return phased(name, summary, naming: naming, params: own, returns: result, errors: errors) {
            arguments, call in
            let values = Values(repeat try (each params).value(in: arguments))
            let tap = Phase.tap { [encode = result.encode] in
                .done(encode(try body(call.card(in: $0), repeat each values.all)))
            }
            if storesKey { return keys.preparingToSeal(before: tap, on: Self.queue) }
            return sendsMAC ? keys.preparingToOpen(call.named, before: tap, on: Self.queue) : tap
        }
    }

    /// A card method that spells its phases out.
    func phased<Result>(
        _ name: String, _ summary: String, naming: Naming = .optional, params own: [ParamInfo],
        returns result: Shape<Result>, errors: [ErrorKind], check: @escaping (Arguments, CardCall) throws -> Phase
    ) -> Operation {
        let serial = Params.expectedSerialNumber(inExample: naming == .guarded)
        let all = naming == .required ? infos(Params.serialNumber) + own : own + infos(serial)
        let declaration = Declaration(
            "ton.\(name)", summary, params: all + infos(Params.force), returns: result,
            errors: [.cardError, .wrongCard, .wrongState, .badResponse] + (naming == .guarded ? [.refused] : [])
                + errors)
        return Operation(declaration, needs: .card(application: TonCard.name), annotate: RPCError.inTonEnvelope) {
            [keys, sampleKey] arguments in
            let named = try naming == .required ? Params.serialNumber.value(in: arguments) : serial.value(in: arguments)
            let forced = try Params.force.value(in: arguments)
            let call = CardCall(named: named, forced: forced, keys: keys)
            let phase = try check(arguments, call)
            if naming == .guarded { try TonCard.requireNamedCard(named, forcing: forced) }
            return sampleKey?.storing(before: phase, on: Self.queue) ?? phase
        }
    }
}

/// A method's decoded params, on their way from its arrival to its turn.
private struct Values<each Value> {
    let all: (repeat each Value)

    init(_ values: repeat each Value) { all = (repeat each values) }
}
