import JSON
import JSONRPC

/// The members of a call's result that, if one is false, make the call a failure.
struct Verdict {
    static let failureStatus: Int32 = 7
    /// Where other results have their yes or no, which counts only with `--check`.
    private static let checkable = ["/verification/authentic", "/valid", "/value"].compactMap(JSONPointer.init)

    private var places: [JSONPointer]

    init(of declaration: Declaration, isChecked: Bool) throws(UsageError) {
        places = [declaration.verdict].compactMap { $0 }
        guard isChecked, places.isEmpty else { return }
        let schema = JSON.object(declaration.resultSchema)
        places = Self.checkable.filter { $0.tokens.reduce(schema) { $0?["properties"]?[$1] }?["type"] == "boolean" }
        if places.isEmpty { throw UsageError("\(declaration.name) gives no verdict for --check.") }
    }

    /// Adds the verdicts of a chain's steps, but not one that its step's `expect` has spoken for.
    mutating func add(steps: [JSON], declaration: (String) -> Declaration?) {
        for (index, step) in steps.enumerated() {
            guard let verdict = step["method"]?.string.flatMap(declaration)?.verdict,
                step["expect"].flatMap(verdict.value) == nil
            else { continue }
            places.append(JSONPointer(tokens: ["results", step["name"]?.string ?? String(index)] + verdict.tokens))
        }
    }

    func isFalse(in result: JSON) -> Bool { places.contains { $0.value(in: result) == false } }
}

extension Declaration {
    fileprivate var verdict: JSONPointer? { resultSchema["x-verdict"]?.string.flatMap(JSONPointer.init) }
}
