import Desk
import JSON
import JSONRPC

/// `server.*` and `rpc.discover`.
enum ServerMethods {
    static var ping: Method {
        Method("server.ping", "Answers at once, whatever the cards are doing.", returns: .nothing) {}
    }

    static func info(isSimulated: Bool) -> Method {
        let limits: KeyValuePairs<String, Int> = [
            "messageBytes": Limits.messageBytes, "depth": JSON.depthLimit, "values": JSON.valueLimit,
            "batchRequests": Limits.batchRequests, "chainSteps": Chain.stepLimit,
            "pendingRequests": Limits.pendingRequests, "pendingBytes": Limits.pendingBytes,
        ]
        let info = Shape<Void>.object(
            Field("version", .text(example: Worker.version)) { Worker.version },
            Field("simulated", .boolean(example: true), "Whether the worker runs with --simulate.") { isSimulated },
            Field(
                "limits", .object(limits.map { name, limit in Field<Void>(name, .integer(example: limit)) { limit } })
            ) {})
        return Method("server.info", "Tells the version, and the limits of a message.", returns: info) {}
    }

    static func discovery(_ document: @escaping () -> JSON) -> [Method] {
        let shape = Shape<JSON>.json(
            ["type": "object", "required": ["openrpc", "info", "methods"]],
            example: [
                "openrpc": "1.3.2", "info": ["title": "cardpipe", "version": .string(Worker.version)], "methods": [],
            ])
        return [Method("rpc.discover", "Returns the OpenRPC document of all methods.", returns: shape, document)]
    }
}
