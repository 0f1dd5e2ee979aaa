import Bytes
import JSON
import JSONRPC
import SmartCard

/// A method that runs in phases, alone or as a step of a chain.
package struct Operation {
    /// What its phases need.
    package enum Needs: Sendable {
        /// A card. `application` is what that must have, if anything.
        case card(application: ApplicationName?)
        /// A card for the host's own commands, which cannot tell it from any other.
        case rawCard
        /// Only a thread of this queue, whose earlier requests it must come after.
        case host(HostQueue)
        /// One of those, as its params decide. They may be unchecked yet, and hold references.
        case varying(@Sendable (Arguments) -> Needs)

        func given(_ arguments: Arguments) -> Needs {
            if case .varying(let decide) = self { decide(arguments) } else { self }
        }

        var mayBeCard: Bool { if case .host = self { false } else { true } }
    }

    /// Adds what an application or a chain knows to an error. Any thread may call it.
    package typealias Annotation = @Sendable (RPCError) -> RPCError

    package let declaration: Declaration
    let needs: Needs
    let annotate: Annotation
    let check: (Arguments) throws -> Phase

    /// `check` runs on the server's thread, so it reads the params and nothing else: no disk, no lock.
    package init(
        _ declaration: Declaration, needs: Needs, annotate: @escaping Annotation = { $0 },
        check: @escaping (Arguments) throws -> Phase
    ) {
        self.declaration = declaration
        self.needs = needs
        self.annotate = annotate
        self.check = check
    }

    /// The operation as a request of its own. Unless `isStep` is false, it is declared fit for a chain.
    package func method(at desk: Desk, isStep: Bool = true) -> Method {
        var declaration = needs.mayBeCard ? declaration.withWaitOptions : declaration
        declaration.errors += [.cancelled, .busy]
        if isStep { declaration.extensions["x-step"] = true }
        return Method(
            declaration,
            .deferred { [needs, annotate, check] arguments, call in
                do {
                    let phase = try check(arguments)
                    var work = Work(phase, needs: [needs.given(arguments)], annotate: annotate)
                    work.label = CardLabel(namedIn: arguments)
                    try desk.submit(work, WaitOptions(arguments), for: call)
                } catch {
                    throw annotate(RPCError(mapping: error))
                }
            })
    }
}

/// A request that has passed its check, as the desk takes it.
struct Work {
    let phase: Phase
    let needsCard: Bool
    /// What the card must have, if anything.
    let application: ApplicationName?
    /// For prompts: the first application that a step wants, and the card that one names.
    let wantedApplication: ApplicationName?
    var label = CardLabel()
    /// Whether it sends raw commands to a card that no application has chosen.
    let isRaw: Bool
    /// The queues whose earlier requests must be done before it gets its card.
    let follows: [HostQueue]
    let annotate: Operation.Annotation
    /// Whether it only takes a look at a card, for which it need not wait while another request waits for a PIN.
    var isBackground = false

    /// Whether all its steps for a card are conditional, so that a missing reader is an error only once one is due.
    var maySkipCard = false

    /// `needs` has those of each step.
    init(_ phase: Phase, needs: [Operation.Needs], annotate: @escaping Operation.Annotation) {
        var applications: [ApplicationName?] = []
        var queues = Self.quickQueue
        var hasRawStep = false
        for need in needs {
            switch need {
            case .card(let application): applications.append(application)
            case .varying: applications.append(nil)
            case .rawCard:
                applications.append(nil)
                hasRawStep = true
            case .host(let queue): if !queues.contains(queue) { queues.append(queue) }
            }
        }
        self.phase = phase
        self.annotate = annotate
        needsCard = !applications.isEmpty
        application = applications.first ?? nil
        wantedApplication = applications.lazy.compactMap { $0 }.first
        isRaw = hasRawStep && application == nil
        follows = queues
    }

    /// Shared, so that a queued request pays for no array of its own.
    private static let quickQueue = [HostQueue.quick]
}

extension CardLabel {
    /// Every method names its card by one of these two params.
    init(namedIn arguments: Arguments) {
        self.init(
            serialNumber: arguments.values["serialNumber"]?.string?.filter { !" -".contains($0) },
            uid: arguments.values["uid"]?.string.flatMap(Hex.decode))
    }
}
