/// An error as it goes on the wire.
package struct RPCError: Error, Sendable {
    package var kind: ErrorKind
    /// What happened and what to do. It never holds a param's value.
    package var message: String
    package var data: JSONObject

    package init(_ kind: ErrorKind, _ message: String, _ data: JSONObject = [:]) {
        (self.kind, self.message, self.data) = (kind, message, data)
    }

    package static func invalidParam(_ name: String, _ message: String, _ data: JSONObject = [:]) -> RPCError {
        RPCError(.invalidParams, message, JSONObject([("param", .string(name))]).merging(data))
    }

    package var json: JSON {
        let data = JSONObject([("kind", .string(kind.name))]).merging(data)
        return ["code": JSON(kind.code), "message": .string(message), "data": .object(data)]
    }
}
