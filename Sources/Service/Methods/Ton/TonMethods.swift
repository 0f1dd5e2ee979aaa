import JSONRPC
import TonCard

/// `ton.*`: the card API's functions, with its names and its order of params. The extensions hold the tables.
struct TonMethods {
    typealias Params = TonParams

    /// What a method that sends a MAC can end with, and one that sends a PIN as well.
    static let macErrors: [ErrorKind] = [.missingKey, .refused, .corrupt, .storage]
    static let pinErrors = macErrors + [.wrongPin, .pinBlocked]

    let keyring: Keyring
    let readers: Readers

    var operations: [Operation] { hostKeys + activation + coinManager + signing + keychain + recovery + recoveryRecord }

    /// A method that needs no card. Its body also gets the guards to override.
    func host<each Value, Result>(
        _ name: String, _ summary: String, params: repeat Param<each Value>, returns result: Shape<Result>,
        errors: [ErrorKind] = [.corrupt, .storage], changesHome: Bool = false,
        _ body: @escaping (Set<Guard>, repeat each Value) throws -> Result
    ) -> Operation {
        let declaration = Declaration(
            "ton.\(name)", summary, params: infos(repeat each params) + infos(Params.force), returns: result,
            errors: errors)
        return Operation(
            declaration: declaration, annotate: RPCError.inTonEnvelope,
            preparation: .host(changesHome: changesHome) { arguments in
                let values = Values(repeat try (each params).value(in: arguments))
                let forced = try Params.force.value(in: arguments)
                return { result.encode(try body(forced, repeat each values.all)) }
            })
    }

    /// How a card method takes the serial number that it holds the card against.
    enum Naming {
        case optional
        /// As its first param, as the `checkSerialNumberAnd...` functions do.
        case required
        /// The method erases something, so the `unnamedCard` guard insists.
        case guarded
    }

    func card<each Value, Result>(
        _ name: String, _ summary: String, naming: Naming = .optional, params: repeat Param<each Value>,
        returns result: Shape<Result>, errors: [ErrorKind] = [],
        _ body: @escaping (TonCard, repeat each Value) throws -> Result
    ) -> Operation {
        let serial = Params.expectedSerialNumber(inExample: naming == .guarded)
        let own = infos(repeat each params)
        let all = naming == .required ? infos(Params.serialNumber) + own : own + infos(serial)
        let declaration = Declaration(
            "ton.\(name)", summary, params: all + infos(Params.force), returns: result,
            errors: [.cardError, .wrongCard, .wrongState, .badResponse] + (naming == .guarded ? [.refused] : [])
                + errors)
        return Operation(
            declaration: declaration, application: TonCard.name, annotate: RPCError.inTonEnvelope,
            preparation: .card { [keyring] arguments in
                let named =
                    try naming == .required ? Params.serialNumber.value(in: arguments) : serial.value(in: arguments)
                let values = Values(repeat try (each params).value(in: arguments))
                let forced = try Params.force.value(in: arguments)
                if naming == .guarded, named == nil { try Guard.unnamedCard.refuse(unlessIn: forced) }

                let operation = TonCard.Operation(serialNumber: named, forced: forced)
                return { tap in
                    let card = tap.session { TonCard(tap: tap, keyring: keyring) }
                    card.begin(operation)
                    return result.encode(try body(card, repeat each values.all))
                }
            })
    }
}

/// A method's decoded params, on their way from its arrival to its turn.
private struct Values<each Value> {
    let all: (repeat each Value)

    init(_ values: repeat each Value) { all = (repeat each values) }
}
