import JSON

package typealias Outcome = Result<JSON, RPCError>

/// Where the answer to one request goes.
enum Reply {
    /// A notification gets none.
    case none
    case single(id: JSON)
    case batched(id: JSON, in: Batch, place: Int)
    /// The worker has made the request itself.
    case local(@Sendable (Outcome) -> Void)

    var id: JSON? {
        switch self {
        case .none, .local: nil
        case .single(let id), .batched(let id, _, _): id
        }
    }

    /// Why the request must not start: a batch's answers are all kept until the last is in.
    var refusal: RPCError? {
        guard case .batched(_, let batch, _) = self, batch.bytes > Limits.messageBytes else { return nil }
        return RPCError(
            .busy, "The answers to this batch are over 16 MiB already. Send this request again.")
    }

    func send(_ outcome: Outcome, to sink: some MessageSink) {
        switch self {
        case .none:
            break
        case .local(let receive):
            receive(outcome)
        case .single(let id):
            sink.send { Self.write(id, outcome, to: &$0) }
        case .batched(let id, let batch, let place):
            var bytes: [UInt8] = []
            Self.write(id, outcome, to: &bytes)
            batch.fill(place, with: bytes, sink: sink)
        }
    }

    private static func write(_ id: JSON, _ outcome: Outcome, to bytes: inout [UInt8]) {
        bytes.append(text: #"{"jsonrpc":"2.0","id":"#)
        id.write(to: &bytes)
        switch outcome {
        case .success(let result):
            bytes.append(text: #","result":"#)
            result.write(to: &bytes)
        case .failure(let error):
            bytes.append(text: #","error":"#)
            error.json.write(to: &bytes)
        }
        bytes.append(UInt8(ascii: "}"))
    }
}
