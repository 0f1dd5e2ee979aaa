import JSON

/// A message to the host that expects no answer.
package struct Notification: Sendable {
    package let method: String
    package let params: JSON
}

/// All that is said about a notification, and the way to make one.
package struct NotificationType<Value>: Sendable {
    package let name: String
    private let summary: String
    private let shape: Shape<Value>

    package init(_ name: String, _ summary: String, _ fields: Field<Value>...) {
        self.init(name, summary, fields: fields)
    }

    package init(_ name: String, _ summary: String, fields: [Field<Value>]) {
        self.name = name
        self.summary = summary
        shape = .object(fields)
    }

    package func callAsFunction(_ value: Value) -> Notification {
        Notification(method: name, params: shape.encode(value))
    }

    /// Its entry in the OpenRPC document.
    package var description: JSON {
        ["name": .string(name), "summary": .string(summary), "params": .object(shape.schema), "example": shape.example]
    }
}

extension MessageSink {
    package func notify(_ notification: Notification) {
        let message: JSON = ["jsonrpc": "2.0", "method": .string(notification.method), "params": notification.params]
        send(message.write)
        flush()
    }
}
