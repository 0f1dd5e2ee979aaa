import JSON
import JSONRPC
import Posix

extension ParamInfo {
    /// Asks on the terminal, without echo. Nil if this is no secret that can be typed, or nobody types it.
    func askIfSecret() throws(UsageError) -> JSON? {
        guard schema["writeOnly"] == true, schema["type"] != "array", schema["type"] != "object" else { return nil }
        let fallback = schema["default"].map { " (Enter for \($0.text))" } ?? ""
        // Only an MRZ may also be given as an array of lines. The shortest has 72 characters.
        let hasLines = schema["type"]?.array?.contains("array") == true
        let secret = Terminal.readSecret(prompt: "\(name)\(fallback): ") {
            !hasLines || $0.count { !$0.isWhitespace } >= 72
        }
        guard let secret, !secret.isEmpty else { return nil }
        guard !isNewSecret || Terminal.readSecret(prompt: "\(name), again: ")?.utf8.elementsEqual(secret.utf8) == true
        else {
            throw UsageError("The two entries differ.")
        }
        return .string(secret)
    }
}
