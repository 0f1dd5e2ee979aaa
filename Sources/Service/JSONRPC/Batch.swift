import Posix

/// The answers to a batch, which go out as one array, in the order of the requests, when the last is in.
final class Batch: Sendable {
    private let state: Monitor<(answers: [[UInt8]], missing: Int, bytes: Int)>

    init(answers count: Int) { state = Monitor((Array(repeating: [], count: count), count, 0)) }

    var bytes: Int { state.read(\.bytes) }

    func fill(_ place: Int, with answer: [UInt8], sink: some MessageSink) {
        state.withLock { state in
            state.answers[place] = answer
            state.missing = state.missing - 1
            state.bytes = state.bytes + answer.count
            guard state.missing == 0 else { return }
            sink.send { bytes in
                for (index, answer) in state.answers.enumerated() {
                    bytes.append(UInt8(ascii: index == 0 ? "[" : ","))
                    bytes += answer
                }
                bytes.append(UInt8(ascii: "]"))
            }
        }
    }
}
