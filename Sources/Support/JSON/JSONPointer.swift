/// A path into a JSON value (RFC 6901).
package struct JSONPointer: Sendable {
    package let tokens: [String]

    package init(tokens: [String]) { self.tokens = tokens }

    /// Nil unless the text is empty or starts with a slash, and escapes only with `~0` and `~1`.
    package init?(_ text: String) {
        let parts = text.unicodeScalars.split(
            separator: "/", maxSplits: JSON.depthLimit, omittingEmptySubsequences: false)
        guard parts.first?.isEmpty == true else { return nil }
        var tokens: [String] = []
        for var part in parts.dropFirst() {
            var token = String.UnicodeScalarView()
            while let scalar = part.popFirst() {
                switch (scalar, scalar == "~" ? part.popFirst() : nil) {
                case ("~", "0"): token.append("~")
                case ("~", "1"): token.append("/")
                case ("~", _): return nil
                default: token.append(scalar)
                }
            }
            tokens.append(String(token))
        }
        self.tokens = tokens
    }

    package func value(in root: JSON) -> JSON? {
        tokens.reduce(root) { (value: JSON?, token) in
            guard let elements = value?.array else { return value?[token] }
            guard let index = Int(token), String(index) == token, elements.indices.contains(index) else { return nil }
            return elements[index]
        }
    }
}
