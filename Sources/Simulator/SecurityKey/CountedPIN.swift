import JSON

/// A PIN and its tries.
struct CountedPIN {
    private(set) var value: [UInt8]
    private(set) var triesLeft: Int
    let mostTries: Int

    init(_ value: [UInt8], tries: Int = 3) {
        self.value = value
        triesLeft = tries
        mostTries = tries
    }

    init(memory: JSON) throws {
        value = try memory.bytes("value", count: 0...255)
        mostTries = try memory.integer("mostTries", in: 0...255)
        triesLeft = try memory.integer("triesLeft", in: 0...mostTries)
    }

    var memory: JSON { ["value": JSON(bytes: value), "triesLeft": JSON(triesLeft), "mostTries": JSON(mostTries)] }

    /// Spends a try, which the right PIN gives back with all the others.
    mutating func accepts(_ attempt: [UInt8]) -> Bool {
        guard triesLeft > 0 else { return false }
        triesLeft = attempt == value ? mostTries : triesLeft - 1
        return attempt == value
    }

    mutating func replace(with value: [UInt8]) { self = Self(value, tries: mostTries) }
}
