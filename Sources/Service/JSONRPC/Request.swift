import JSON

/// One request or notification, checked against JSON-RPC 2.0.
struct Request {
    /// A message that is not a request, with the id to answer it under.
    struct Invalid: Error {
        let id: JSON
        let error: RPCError
    }

    /// Nil for a notification. Null is an id like any other.
    let id: JSON?
    let method: String
    let params: JSON?
    /// See `Call.overtakes`.
    let overtakes: Bool

    /// `size` is that of the message's text.
    init(_ message: JSON, size: Int) throws(Invalid) {
        func invalid(_ problem: String, id: JSON? = nil) -> Invalid {
            Invalid(id: id ?? .null, error: RPCError(.invalidRequest, problem))
        }
        guard let object = message.object else {
            throw invalid(
                #"A request is an object such as {"jsonrpc":"2.0","id":1,"method":"server.ping"}, "#
                    + "all on one line. This is \(message.typeName).")
        }
        id = object["id"]
        switch id {
        case nil, .null, .string, .number: break
        case let other?: throw invalid(#""id" must be a string, a number or null, not \#(other.typeName)."#)
        }
        guard size <= 2 * JSON.markLimit || !message.hasTooManyMarks else {
            throw invalid("A text has more than \(JSON.markLimit) combining marks in a row.", id: id)
        }
        guard object["jsonrpc"]?.string == "2.0" else { throw invalid(#"A request needs "jsonrpc":"2.0"."#, id: id) }
        guard let method = object["method"]?.string else {
            throw invalid(#"A request needs a "method", as a string."#, id: id)
        }
        self.method = method
        overtakes = object["overtakes"] == true
        switch object["params"] {
        case nil, .null: params = nil
        case let structured? where structured.object != nil || structured.array != nil: params = structured
        case let other?: throw invalid(#""params" must be an object or an array, not \#(other.typeName)."#, id: id)
        }
    }
}
