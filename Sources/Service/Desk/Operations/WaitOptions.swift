import JSONRPC

/// The params that say where a request gets its card, and how long it waits.
package struct WaitOptions {
    static let reader = Param(
        "reader", .text(bytes: 1...256), "A reader's name or a unique part of it. Without it, any reader serves."
    ).optional.namedOnly

    static let timeout = Param(
        "timeoutMs", ValueType.milliseconds(0...Int(Int32.max)),
        "How long to wait for a card, each time; 0 never waits."
    ).defaulting(to: 60_000).namedOnly

    package static var params: [ParamInfo] { infos(reader, timeout) }

    package let reader: String?
    let timeout: Duration

    package init(_ arguments: Arguments) throws(RPCError) {
        reader = try Self.reader.value(in: arguments)
        timeout = try Self.timeout.value(in: arguments)
    }
}

extension Declaration {
    /// With the params and the errors of waiting for a card.
    package var withWaitOptions: Declaration {
        var declaration = self
        declaration.params += WaitOptions.params
        declaration.errors += ErrorKind.ofWaiting
        return declaration
    }
}
