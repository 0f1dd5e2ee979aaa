import JSON
import JSONRPC

/// `chain.run`.
package enum Chain {
    package static let stepLimit = ChainPlan.stepLimit

    package static func method(at desk: Desk, operations: [Operation]) -> Method {
        let steps = ChainPlan.stepsParam
        let sharesResults = Param(
            "partialResults", .boolean, "Put the finished steps' results into an error, which hosts tend to log."
        ).defaulting(to: false).namedOnly
        let example: JSON = [
            "add": ["message": "E3FE9E8DCBACFEB90C7426D8AAAE81C89EFF361450F7B36B23529C32ED40BCFC", "status": "ok"],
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
        return Method(
            declaration.withWaitOptions,
            .deferred { arguments, call in
                let plan = try ChainPlan(steps.value(in: arguments), operations: byName)
                let chain = ChainRun(plan, sharesResults: try sharesResults.value(in: arguments), encode: result.encode)
                let options = try WaitOptions(arguments)
                try desk.submit(chain.start(), options, for: call)
            })
    }
}
