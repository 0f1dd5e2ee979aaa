import JSON

/// An error that knows what a host should be told of it.
package protocol WireError: Error {
    var rpcError: RPCError { get }
}

/// An error as it goes on the wire.
package struct RPCError: Error, Sendable {
    package var kind: ErrorKind
    /// What happened and what to do. It never holds a param's value.
    package var message: String
    package var data: JSONObject

    /// An `outcome` is `notDone` until whoever knows of a persistent change says otherwise.
    package init(_ kind: ErrorKind, _ message: String, _ data: JSONObject = [:]) {
        self.kind = kind
        self.message = message
        self.data = data
        if kind.hasOutcome, data["outcome"] == nil { self.data["outcome"] = "notDone" }
    }

    /// The one way from any error to the wire. One that nobody has explained is `internal`.
    package init(mapping error: any Error) {
        self = error as? RPCError ?? (error as? any WireError)?.rpcError ?? RPCError(.internal, "\(error).")
    }

    package static func invalidParam(_ name: String, _ message: String, _ data: JSONObject = [:]) -> RPCError {
        RPCError(.invalidParams, message, JSONObject([("param", .string(name))]).merging(data))
    }

    package var json: JSON {
        let data = JSONObject([("kind", .string(kind.name))]).merging(data)
        return ["code": JSON(kind.code), "message": .string(message), "data": .object(data)]
    }
}
