import JSON

/// A param as the documents and the dispatcher see it, without its Swift type.
package struct ParamInfo: Sendable {
    package let name: String
    package let summary: String
    /// What a value must be, to follow "must be".
    package let expectation: String
    package var schema: JSONObject
    package var isRequired = true
    /// Whether it has a place in an array of params, or only a name.
    package var isPositional = true
    /// Whether it is a secret that the user is making up, in which a typo would lock them out.
    package var isNewSecret = false
    package let example: JSON?
    /// Throws what decoding would throw.
    package var check: @Sendable (Arguments) throws(RPCError) -> Void

    /// The schema with the summary in it, for a member of an object.
    package var describedSchema: JSON { .object(schema.merging(["description": .string(summary)])) }
}

/// A named, typed param. It is declared once, and then reads its own value.
///
/// It is a class, since Swift 6.0 crashes over a closure that captures a pack of generic structs.
package final class Param<Value>: Sendable {
    package let info: ParamInfo
    private let decode: @Sendable (Arguments) throws(RPCError) -> Value

    /// A required param. It stands in a method's example if it has an `example`.
    package convenience init(_ name: String, _ type: ValueType<Value>, _ summary: String, example: JSON? = nil) {
        let info = ParamInfo(
            name: name, summary: summary, expectation: type.expectation, schema: type.schema, example: example
        ) { _ in }
        self.init(info) { arguments throws(RPCError) in
            guard let json = arguments.values[name] else {
                throw .invalidParam(name, "The param \(name.quoted) is missing. It must be \(type.expectation).")
            }
            do throws(InvalidValue) {
                return try type.decode(json)
            } catch {
                let message = "The param \(name.quoted) must be \(type.expectation), but \(error.problem)."
                throw .invalidParam(name, message, error.data)
            }
        }
    }

    private init(_ info: ParamInfo, decode: @escaping @Sendable (Arguments) throws(RPCError) -> Value) {
        var info = info
        info.check = { arguments throws(RPCError) in _ = try decode(arguments) }
        self.info = info
        self.decode = decode
    }

    package func value(in arguments: Arguments) throws(RPCError) -> Value { try decode(arguments) }

    package var optional: Param<Value?> {
        var info = info
        info.isRequired = false
        return Param<Value?>(info) { [name = info.name, decode] arguments throws(RPCError) in
            arguments.values[name] == nil ? nil : try decode(arguments)
        }
    }

    /// The default is given as a host would write it, so that the documents and the code cannot disagree.
    package func defaulting(to fallback: JSON) -> Param {
        var info = info
        info.isRequired = false
        info.schema["default"] = fallback
        let absent = Arguments(values: JSONObject([(info.name, fallback)]))
        return Param(info) { [name = info.name, decode] arguments throws(RPCError) in
            try decode(arguments.values[name] == nil ? absent : arguments)
        }
    }

    package var newSecret: Param {
        var info = info
        info.isNewSecret = true
        return Param(info, decode: decode)
    }

    package var namedOnly: Param {
        var info = info
        info.isPositional = false
        return Param(info, decode: decode)
    }
}

/// The descriptions of a method's typed params.
package func infos<each Value>(_ params: repeat Param<each Value>) -> [ParamInfo] {
    var infos: [ParamInfo] = []
    repeat infos.append((each params).info)
    return infos
}
