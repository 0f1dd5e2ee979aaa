import JSON

extension String {
    /// A host's own text, short enough to stand in a message.
    package var abridged: String {
        let start = unicodeScalars.prefix(64)
        return start.endIndex == unicodeScalars.endIndex ? self : String(start) + "..."
    }

    /// A host's own text in quotes, with nothing in it that a terminal would obey.
    package var quoted: String { JSON.string(abridged).text }

    /// A sentence that names the nearest of `names`, after a space; empty if none is near.
    package func suggestion(from names: [String]) -> String {
        let typed = Array(abridged.lowercased().utf8)
        let ranked = names.map { name in
            let candidate = Array(name.lowercased().utf8)
            // A name without its prefix, or cut short, is as good as a slip of one letter.
            let isPart = typed.count >= 3 && (candidate.starts(with: typed) || candidate.suffix(typed.count) == typed)
            let distance = editDistance(typed, candidate)
            return (name: name, score: isPart ? Swift.min(distance, 2) : distance, distance: distance)
        }
        guard let best = ranked.min(by: { ($0.score, $0.distance) < ($1.score, $1.distance) }),
            best.score <= Swift.max(2, typed.count / 2)
        else { return "" }
        return " Did you mean \(best.name.quoted)?"
    }
}

private func editDistance(_ left: [UInt8], _ right: [UInt8]) -> Int {
    var row = Array(0...right.count)
    for (i, letter) in left.enumerated() {
        var diagonal = row[0]
        row[0] = i + 1
        for (j, other) in right.enumerated() {
            let cost = min(row[j] + 1, row[j + 1] + 1, diagonal + (letter == other ? 0 : 1))
            diagonal = row[j + 1]
            row[j + 1] = cost
        }
    }
    return row[right.count]
}
