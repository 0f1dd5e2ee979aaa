import Bytes
import JSONRPC
import Simulator
import SmartCard

extension ValueType<Duration> {
    static func milliseconds(_ range: ClosedRange<Int>) -> Self {
        ValueType<Int>.integer(range).map { .milliseconds($0) }
    }
}

extension Shape<String> {
    static var readerName: Self { .text(example: VirtualReader.name) }
}

extension Shape<ATR> {
    static var atr: Self { Shape<[UInt8]>.hex(example: ATR.simulated.bytes.hex).from(\.bytes) }
}

extension Shape<Response> {
    static var response: Self {
        .object(
            Field("data", .hex(example: ""), nil, \.data),
            Field("sw", .hex(bytes: 2, example: "9000"), "The status word.", \.status.bytes))
    }
}
