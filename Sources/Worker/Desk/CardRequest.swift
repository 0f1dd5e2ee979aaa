import Bytes
import JSONRPC
import Simulator
import SmartCard

/// One operation on a card. After a removal it is run again from its start, so it keeps its own notes.
typealias Step = (RequestTap) throws -> JSON

/// What a request wants done with a card.
struct CardTask {
    /// The application that the card must have, if any.
    let application: String?
    let run: Step
    /// Adds what the task knows to an error of its request. Any thread may call it.
    let annotate: @Sendable (RPCError) -> RPCError
}

/// The params that say where a request gets its card, and how long it waits.
struct TapOptions {
    static let reader = Param(
        "reader", .text(bytes: 1...256), "A reader's name or a unique part of it. Without it, any reader serves."
    ).optional.namedOnly

    static let timeout = Param(
        "timeoutMs", ValueType.milliseconds(0...Int(Int32.max)),
        "How long to wait for a card, each time; 0 never waits."
    ).defaulting(to: 60_000).namedOnly

    static var params: [ParamInfo] { infos(reader, timeout) }

    let reader: String?
    let timeout: Duration

    init(_ arguments: Arguments) throws(RPCError) {
        reader = try Self.reader.value(in: arguments)
        timeout = try Self.timeout.value(in: arguments)
    }
}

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

extension ReaderSnapshot {
    /// The full name that `wanted` stands for; nil for any reader. Throws if no reader can serve.
    func resolve(_ wanted: String?) throws(RPCError) -> String? {
        let names = try mapError(RPCError.init(mapping:)).get().map(\.name)
        guard !names.isEmpty else { throw RPCError(.noReader, "No card reader is connected. Plug one in.") }
        guard let wanted, !names.contains(wanted) else { return wanted }

        let part = Array(wanted.lowercased().utf8)
        let matches = names.filter { name in
            let name = Array(name.lowercased().utf8)
            return name.indices.contains { name[$0...].starts(with: part) }
        }
        func list(_ names: [String]) -> String { names.map { JSON.string($0).text }.joined(separator: ", ") }
        guard let match = matches.first else {
            throw RPCError(.noReader, "No reader's name contains \(wanted.quoted). Connected: \(list(names)).")
        }
        guard matches.count == 1 else {
            throw .invalidParam("reader", "\(wanted.quoted) fits several readers: \(list(matches)). Name one of them.")
        }
        return match
    }
}
