import JSON
import JSONRPC
import Posix
import SmartCard

/// A chain on its way through its steps, as the phases of one request.
///
/// Host work before the first card step and after the last runs without the card. What lies between runs in the tap
/// phase, which after a removal goes on with the step that was cut short.
final class ChainRun {
    /// The desk reads this from other threads, to describe a timeout or a cancel.
    private struct Progress: Sendable {
        /// The step that is running, or being prepared.
        var current = 0
        var results: JSONObject = [:]
        /// The result that failed its step's expectation.
        var unexpected: JSON?
    }

    /// References cost nothing to write, so a small chain could otherwise ask for any amount of memory.
    private static let resultsLimit = 2 * Limits.messageBytes

    private var steps: [ChainPlan.PlannedStep]
    private var resultsSize = 0
    /// How much the present step's references stand for.
    private var referencedSize = 0
    private var next = 0
    /// -1 if no step needs a card.
    private let lastCardStep: Int
    /// The same, among the steps that cannot be skipped.
    private let lastCertainCardStep: Int
    private let sharesResults: Bool
    private let encode: (JSON) -> JSON
    private let progress = Monitor(Progress())

    init(_ plan: ChainPlan, sharesResults: Bool, encode: @escaping (_ results: JSON) -> JSON) {
        steps = plan.steps
        lastCardStep = steps.lastIndex(where: \.needs.mayBeCard) ?? -1
        lastCertainCardStep = steps.lastIndex { $0.needs.mayBeCard && $0.condition == nil } ?? -1
        self.sharesResults = sharesResults
        self.encode = encode
    }

    func start() throws(RPCError) -> Work {
        let annotate = annotation
        do {
            var work = Work(try prepareAhead(from: 0, nil), needs: steps.map(\.needs), annotate: annotate)
            work.maySkipCard = lastCertainCardStep < 0
            for step in steps where step.needs.mayBeCard {
                work.label = work.label.filled(from: CardLabel(namedIn: step.arguments))
            }
            return work
        } catch {
            throw annotate(RPCError(mapping: error))
        }
    }

    /// Prepares every step that needs no earlier result, before any step runs.
    ///
    /// It stops at a step that `when` may skip, whose preparing could ask for a PIN or hand one on. The steps after that
    /// one wait for their turn too, as they may use its PIN.
    private func prepareAhead(from start: Int, _ request: RequestContext?) throws -> Phase {
        for index in start..<steps.count {
            guard case .prepare(let queue, let work) = steps[index].phase else { continue }
            guard steps[index].condition == nil else { break }
            return .prepare(on: queue) { [self] request in
                progress.withLock { $0.current = index }
                steps[index].phase = try work(request)
                request.endStep()
                return try prepareAhead(from: index, request)
            }
        }
        progress.withLock { $0.current = 0 }
        return try proceed(request, nil)
    }

    /// Runs steps for as long as they can run here, and returns the phase that goes on from there.
    ///
    /// There is no `request` yet on the server's thread, and a `tap` only while the card is in hand.
    private func proceed(_ request: RequestContext?, _ tap: Tap?) throws -> Phase {
        while next < steps.count {
            guard try isDue(steps[next]) else {
                endStep(with: nil)
                continue
            }
            switch (try phaseOfNextStep(), tap) {
            case (.done(let result), _):
                request?.endStep()
                try check(result)
                endStep(with: result)
            case (.tap(let work), let tap?):
                try tap.request.endPhase()
                tap.scaleProgress = progressScale
                steps[next].phase = try work(tap)
                tap.connection.finishOperation()
            // Host work between two card steps runs here, so that the card is not let go in between.
            case (.prepare(_, let work), let tap?) where next <= lastCardStep,
                (.finish(_, let work), let tap?) where next < lastCardStep:
                try tap.request.endPhase()
                steps[next].phase = try work(tap.request)
            // A quick step waits for the card too, so that a chain whose card never comes has not changed the home.
            case (.finish(.quick, _), nil) where next < lastCertainCardStep, (.tap, nil):
                return .tap { [self] in try proceed($0.request, $0) }
            case (.prepare(let queue, let work), _), (.finish(let queue, let work), _):
                return .finish(on: queue) { [self] request in
                    steps[next].phase = try work(request)
                    return try proceed(request, nil)
                }
            }
        }
        return .done(encode(.object(progress.read(\.results))))
    }

    private func phaseOfNextStep() throws -> Phase {
        let step = steps[next]
        guard resultsSize <= Self.resultsLimit else {
            throw RPCError.invalidParam(
                "steps", "The results so far are over \(Self.resultsLimit >> 20) MiB. Split the chain.")
        }
        referencedSize = 0
        // An expectation that refers to nothing must fail before its step runs.
        _ = try step.expectation.map { try resolve($0, param: "expect") }
        if let phase = step.phase { return phase }
        var arguments = step.arguments
        referencedSize = 0
        arguments.values = JSONObject(try arguments.values.members.map { ($0, try resolve($1, param: $0)) })
        let phase = try step.operation.check(arguments)
        steps[next].phase = phase
        return phase
    }

    private func endStep(with result: JSON?) {
        let name = steps[next].name
        steps[next].phase = nil
        resultsSize += result?.size ?? 0
        referencedSize = 0
        next += 1
        progress.withLock { progress in
            progress.current = next
            if let result { progress.results.append(name, result) }
        }
    }

    private var progressScale: (Notifications.Progress) -> Notifications.Progress {
        { [done = next * 100, total = steps.count * 100] in
            .init(done: done + $0.done * 100 / max($0.total, 1), total: total, stage: $0.stage)
        }
    }

    // MARK: Conditions and references

    private func isDue(_ step: ChainPlan.PlannedStep) throws -> Bool {
        guard let (pointer, wanted) = step.condition else { return true }
        return try result(at: pointer)?.matches(resolve(wanted, param: "when")) ?? false
    }

    private func check(_ result: JSON) throws {
        referencedSize = 0
        let expected = try steps[next].expectation.map { try resolve($0, param: "expect") }?.object?.members
        guard let miss = expected?.first(where: { result[$0.key]?.matches($0.value) != true }) else { return }
        progress.withLock { $0.unexpected = result }
        throw RPCError(
            .expectationFailed,
            "The step ran, but its result's \(miss.key.quoted) is not as expected, so the chain stopped. "
                + "partialResults shows the result.")
    }

    private func result(at pointer: JSONPointer) -> JSON? { progress.read { pointer.value(in: .object($0.results)) } }

    private func resolve(_ value: JSON, param: String) throws -> JSON {
        try value.replacingReferences { reference in
            guard let found = reference.string.flatMap(JSONPointer.init).flatMap(result) else {
                throw RPCError.invalidParam(
                    param,
                    "\(param.quoted) refers to \((reference.string ?? "").quoted), where there is nothing: "
                        + "that step was skipped, or its result has no such member.")
            }
            referencedSize += found.size
            guard referencedSize <= Self.resultsLimit else {
                throw RPCError.invalidParam(
                    param, "The step's references stand for over \(Self.resultsLimit >> 20) MiB.")
            }
            return found
        }
    }

    private var annotation: Operation.Annotation {
        let labels = steps.map { (name: $0.name, annotate: $0.operation.annotate) }
        return { [progress, sharesResults] error in
            let progress = progress.read { $0 }
            let step = labels[min(progress.current, labels.count - 1)]
            var error = step.annotate(error).inChain(at: step.name, completed: progress.results.keys)
            if sharesResults {
                error.data["results"] = .object(progress.results)
                error.data["result"] = progress.unexpected
            }
            return error
        }
    }
}

extension RPCError {
    func inChain(at step: String, completed: [String]) -> RPCError {
        RPCError(kind, message, data.merging(["step": .string(step), "completed": JSON(completed)]))
    }
}
