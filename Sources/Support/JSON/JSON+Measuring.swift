extension JSON {
    /// Swift compares and hashes text in its normal form, which takes quadratic time in a run of combining marks.
    /// Unicode's stream-safe format (UAX #15) finds 30 of them enough for any language.
    package static let markLimit = 64

    /// Whether a string or a key has a longer run.
    package var hasTooManyMarks: Bool {
        switch self {
        case .string(let text): text.hasTooManyMarks
        case .array(let elements): elements.contains(where: \.hasTooManyMarks)
        case .object(let object): object.members.contains { $0.key.hasTooManyMarks || $0.value.hasTooManyMarks }
        case .null, .bool, .number: false
        }
    }

    /// About how many bytes it takes as text.
    package var size: Int {
        switch self {
        case .null, .bool: 5
        case .number(let text), .string(let text): text.utf8.count + 3
        case .array(let elements): elements.reduce(2) { $0 + $1.size }
        case .object(let object): object.members.reduce(2) { $0 + $1.key.utf8.count + 3 + $1.value.size }
        }
    }
}

extension String {
    fileprivate var hasTooManyMarks: Bool {
        guard utf8.count > 2 * JSON.markLimit, utf8.contains(where: { $0 >= 0xCC }) else { return false }
        var run = 0
        return unicodeScalars.contains { scalar in
            // Some marks have no class of their own, and decompose into ones that have.
            let isMark =
                scalar.properties.canonicalCombiningClass != .notReordered
                || scalar.properties.generalCategory == .nonspacingMark
            run = isMark ? run + 1 : 0
            return run > JSON.markLimit
        }
    }
}
