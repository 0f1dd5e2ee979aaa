import JSONRPC

/// A method that can be called alone or as a step of a chain.
final class Operation {
    /// Checks the params and whatever else can be checked without a card, and returns the work that is left.
    enum Preparation {
        case host(changesHome: Bool = false, (Arguments) throws -> () throws -> JSON)
        case card((Arguments) throws -> Step)
    }

    let declaration: Declaration
    /// The application that the card must have, if any, as its `WrongCard.foreign` names it.
    let application: String?
    /// Adds the application's own members to an error.
    let annotate: @Sendable (RPCError) -> RPCError
    private let preparation: Preparation

    init(
        declaration: Declaration, application: String? = nil,
        annotate: @escaping @Sendable (RPCError) -> RPCError = { $0 }, preparation: Preparation
    ) {
        self.declaration = declaration
        self.application = application
        self.annotate = annotate
        self.preparation = preparation
    }

    var needsCard: Bool { if case .card = preparation { true } else { false } }

    func step(with arguments: Arguments) throws -> Step {
        switch preparation {
        case .card(let prepare):
            return try prepare(arguments)
        case .host(let changesHome, let prepare):
            let answer = try prepare(arguments)
            return { tap in
                if changesHome { tap.status.withLock { $0.noteChangeOfHome() } }
                return try answer()
            }
        }
    }

    /// The operation as a request of its own.
    func method(at desk: Desk) -> Method {
        var declaration = declaration
        declaration.extensions["x-step"] = true
        return switch preparation {
        case .host(_, let prepare):
            Method(
                declaration,
                .immediate { [annotate] arguments in
                    do { return try prepare(arguments)() } catch { throw annotate(RPCError(mapping: error)) }
                })
        case .card(let prepare):
            Method(declaration, at: desk, annotate: annotate) { [application, annotate] in
                CardTask(application: application, run: try prepare($0), annotate: annotate)
            }
        }
    }
}

extension Method {
    /// A method that needs a card. It gains the tap's params and errors.
    init(
        _ declaration: Declaration, at desk: Desk, annotate: @escaping (RPCError) -> RPCError = { $0 },
        _ prepare: @escaping (Arguments) throws -> CardTask
    ) {
        self.init(
            declaration.withTapOptions,
            .deferred { arguments, call in
                do {
                    try desk.submit(try prepare(arguments), TapOptions(arguments), for: call)
                } catch {
                    throw annotate(RPCError(mapping: error))
                }
            })
    }
}

extension Declaration {
    var withTapOptions: Declaration {
        var declaration = self
        declaration.params += TapOptions.params
        declaration.errors += ErrorKind.ofWaiting
        return declaration
    }
}
