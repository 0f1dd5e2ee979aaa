import Bytes
import JSONRPC
import SmartCard

extension ValueType<Duration> {
    package static func milliseconds(_ range: ClosedRange<Int>) -> Self {
        ValueType<Int>.integer(range).map { .milliseconds($0) }
    }
}

extension Shape<String> {
    package static let readerName = text(example: Reader.simulatedName)
}

extension Shape<ATR> {
    package static let atr: Self = Shape<[UInt8]>.hex(example: ATR.simulated.bytes.hex).from(\.bytes)
}

extension Field {
    package static func simulated(_ card: @escaping @Sendable (Owner) -> Reader.Card?) -> Self {
        .optional("simulated", .boolean(example: true), "True for a virtual card; absent for any other.") {
            card($0)?.isSimulated == true ? true : nil
        }
    }
}

extension Shape<ResponseAPDU> {
    /// Closures, since a key path in a generic field is interpreted at every use, and this is used for every APDU.
    package static let response = object(
        Field("data", .hex(example: "")) { $0.data },
        Field("sw", .hex(bytes: 2, example: "9000"), "The status word.") { $0.status.bytes })
}
