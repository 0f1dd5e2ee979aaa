import JSON

/// A PIN and its tries.
struct CountedPIN {
    private(set) var value: [UInt8]
    private(set) var triesLeft: Int
    let maxTries: Int

    init(_ value: [UInt8], tries: Int = 3) {
        self.value = value
        triesLeft = tries
        maxTries = tries
    }

    init(memory: JSON) throws {
        value = try memory.bytes("value", count: 0...255)
        maxTries = try memory.integer("mostTries", in: 0...255)
        triesLeft = try memory.integer("triesLeft", in: 0...maxTries)
    }

    var memory: JSON { ["value": JSON(bytes: value), "triesLeft": JSON(triesLeft), "mostTries": JSON(maxTries)] }

    /// Spends a try, which the right PIN gives back with all the others.
    mutating func accepts(_ attempt: [UInt8]) -> Bool {
        guard triesLeft > 0 else { return false }
        triesLeft = attempt == value ? maxTries : triesLeft - 1
        return attempt == value
    }

    mutating func replace(with value: [UInt8]) { self = Self(value, tries: maxTries) }
}
