import JSONRPC
import Posix

/// A chain on its way through its steps. After a removal it goes on with the step that was cut short.
///
/// The lane's thread runs it; other threads only read `progress`, to describe a timeout or a cancel.
final class ChainRun: @unchecked Sendable {
    private struct Progress {
        var index = 0
        var results: JSONObject = [:]
        /// The result that failed its step's expectation.
        var unexpected: JSON?
    }

    private let steps: [ChainPlan.PlannedStep]
    private let sharesResults: Bool
    private let progress = Monitor(Progress())
    /// Kept across a removal, with its notes of what it has sent.
    private var unfinished: Step?

    private init(_ plan: ChainPlan, sharesResults: Bool) {
        steps = plan.steps
        self.sharesResults = sharesResults
    }

    static func method(at desk: Desk, operations: [Operation]) -> Method {
        let steps = ChainPlan.stepsParam
        let sharesResults = Param(
            "partialResults", .boolean, "Put the finished steps' results into an error, which hosts tend to log."
        ).defaulting(to: false).namedOnly
        let example: JSON = [
            "add": ["message": .string(TonExamples.keyID), "status": "ok"],
            "read": ["message": "C0FFEE", "status": "ok"],
        ]
        let results = Shape<JSON>.json(
            ["type": "object", "additionalProperties": ["type": "object"]], example: example)
        let result = Shape<JSON>.object(
            Field("results", results, "Each step's result, by name; none for a skipped step.") { $0 })
        let declaration = Declaration(
            "chain.run", "Runs many operations in one tap and one transaction, on one card.",
            params: infos(steps, sharesResults), returns: result,
            errors: [.expectationFailed] + operations.flatMap(\.declaration.errors))

        let byName = Dictionary(operations.map { ($0.declaration.name, $0) }) { first, _ in first }
        return Method(declaration, at: desk) { arguments in
            let plan = try ChainPlan(steps.value(in: arguments), operations: byName)
            let chain = ChainRun(plan, sharesResults: try sharesResults.value(in: arguments))
            return CardTask(
                application: plan.steps.first(where: \.operation.needsCard)?.operation.application,
                run: { result.encode(try chain.run(on: $0)) }, annotate: chain.annotate)
        }
    }

    private func run(on tap: RequestTap) throws -> JSON {
        for index in progress.read(\.index)..<steps.count {
            let step = steps[index]
            tap.scaleProgress = { [total = steps.count * 100] in
                .init(done: index * 100 + $0.done * 100 / max($0.total, 1), total: total, message: $0.message)
            }
            let result = try isDue(step) ? perform(step, on: tap) : nil
            progress.withLock { progress in
                progress.index = index + 1
                if let result { progress.results.append(step.name, result) }
            }
        }
        return .object(progress.read(\.results))
    }

    private func isDue(_ step: ChainPlan.PlannedStep) throws -> Bool {
        guard let (pointer, wanted) = step.condition else { return true }
        return try result(at: pointer)?.matches(resolve(wanted, param: "when")) ?? false
    }

    private func prepare(_ step: ChainPlan.PlannedStep) throws -> Step {
        var arguments = step.arguments
        arguments.values = JSONObject(try arguments.values.members.map { ($0, try resolve($1, param: $0)) })
        return try step.operation.step(with: arguments)
    }

    private func perform(_ step: ChainPlan.PlannedStep, on tap: RequestTap) throws -> JSON {
        try tap.checkCancellation()
        let work = try unfinished ?? step.prepared ?? prepare(step)
        let expectation = try step.expectation.map { try resolve($0, param: "expect") }
        unfinished = work
        let result = try work(tap)
        unfinished = nil
        if step.operation.needsCard { tap.finishStep() }

        if let miss = expectation?.object?.members.first(where: { result[$0.key]?.matches($0.value) != true }) {
            progress.withLock { $0.unexpected = result }
            throw RPCError(
                .expectationFailed,
                "The step ran, but its result's \(miss.key.quoted) is not as expected, so the chain stopped. "
                    + "partialResults shows the result.")
        }
        return result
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
            return found
        }
    }

    @Sendable private func annotate(_ error: RPCError) -> RPCError {
        let progress = progress.read { $0 }
        let step = steps[min(progress.index, steps.count - 1)]
        var error = step.operation.annotate(error).inChain(at: step.name, completed: progress.results.keys)
        if sharesResults {
            (error.data["results"], error.data["result"]) = (.object(progress.results), progress.unexpected)
        }
        return error
    }
}

extension RPCError {
    func inChain(at step: String, completed: [String]) -> RPCError {
        RPCError(kind, message, data.merging(["step": .string(step), "completed": JSON(completed)]))
    }
}
