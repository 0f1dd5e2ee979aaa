import JSON

/// A declaration, and the code behind it. The server's thread calls the handler.
package struct Method {
    package enum Handler {
        /// Answers before the next request starts.
        case immediate((Arguments) throws -> JSON)
        /// Starts work that will settle the call.
        case deferred((Arguments, Call) throws -> Void)
    }

    package let declaration: Declaration
    package let handler: Handler

    package init(_ declaration: Declaration, _ handler: Handler) {
        self.declaration = declaration
        self.handler = handler
    }

    /// A method that answers at once.
    package init<each Value, Result>(
        _ name: String, _ summary: String, params: repeat Param<each Value>, returns result: Shape<Result>,
        errors: [ErrorKind] = [], _ body: @escaping (repeat each Value) throws -> Result
    ) {
        declaration = Declaration(name, summary, params: infos(repeat each params), returns: result, errors: errors)
        handler = .immediate { arguments in result.encode(try body(repeat (each params).value(in: arguments))) }
    }
}
