import JSON

/// Reads an object inside a param. A member that nobody takes is an error, so that none is dropped in silence.
package struct Members {
    private var unread: JSONObject

    package init(of json: JSON) throws(InvalidValue) {
        guard let object = json.object else { throw InvalidValue(wrongType: json) }
        unread = JSONObject(object.members.filter { $0.value != .null })
    }

    package mutating func takeIfAny<Value>(_ name: String, _ type: ValueType<Value>) throws(InvalidValue) -> Value? {
        guard let json = unread[name] else { return nil }
        unread[name] = nil
        do {
            return try type.decode(json)
        } catch {
            throw InvalidValue("\(name.quoted) must be \(type.expectation), and \(error.problem)", error.faults)
        }
    }

    package mutating func take<Value>(_ name: String, _ type: ValueType<Value>) throws(InvalidValue) -> Value {
        guard let value = try takeIfAny(name, type) else { throw InvalidValue("\(name.quoted) is missing") }
        return value
    }

    package func finish() throws(InvalidValue) {
        if let name = unread.keys.first { throw InvalidValue("\(name.quoted) does not belong there") }
    }
}
