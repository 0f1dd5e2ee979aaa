import Bytes
import JSON

/// A chip that can be kept in a file, because it can tell all that it remembers without power.
///
/// What `memory` holds is a stored format: add to it only members that an older file may lack.
package protocol PersistentChip: Chip {
    /// As `sim.create` names it.
    static var kind: String { get }

    init(memory: JSON) throws

    var memory: JSONObject { get }
}

/// Reading a chip's memory. Anyone can write such a file, so no value is taken that could make the chip trap.
extension JSON {
    init(bytes: [UInt8]) { self = .string(bytes.hex) }

    func member(_ name: String) throws(MalformedBytes) -> JSON { try present(self[name]) }

    func bytes(_ name: String, count: ClosedRange<Int>) throws(MalformedBytes) -> [UInt8] {
        try present(self[name]?.string.flatMap(Hex.decode).flatMap { count.contains($0.count) ? $0 : nil })
    }

    func bytes(_ name: String, count: Int) throws(MalformedBytes) -> [UInt8] { try bytes(name, count: count...count) }

    func bytesIfAny(_ name: String, count: Int) throws(MalformedBytes) -> [UInt8]? {
        self[name] == nil ? nil : try bytes(name, count: count)
    }

    func integer(_ name: String, in range: ClosedRange<Int>) throws(MalformedBytes) -> Int {
        try present(self[name]?.integer.flatMap { range.contains($0) ? $0 : nil })
    }

    func flag(_ name: String) throws(MalformedBytes) -> Bool { try present(self[name]?.bool) }

    func list(_ name: String) throws(MalformedBytes) -> [JSON] { try present(self[name]?.array) }

    func choice<Choice: RawRepresentable<String>>() throws(MalformedBytes) -> Choice {
        try present(string.flatMap(Choice.init))
    }

    private func present<Value>(_ value: Value?) throws(MalformedBytes) -> Value {
        guard let value else { throw MalformedBytes() }
        return value
    }
}

extension Array where Element: Equatable {
    /// An array of fixed size is stored without the unused elements at its end.
    func trimmed(of unused: Element) -> Self { Array(prefix((lastIndex { $0 != unused } ?? -1) + 1)) }

    func filled(to size: Int, with unused: Element) -> Self {
        self + repeatElement(unused, count: Swift.max(0, size - count))
    }
}
