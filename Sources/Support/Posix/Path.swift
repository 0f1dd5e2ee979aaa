/// A file's name as the system has it: bytes, which need not be UTF-8. Only its description is for people.
package struct Path: Hashable, Sendable, CustomStringConvertible {
    private static let slash = UInt8(ascii: "/")

    package let bytes: [UInt8]

    package init(bytes: some Sequence<UInt8>) { self.bytes = Array(bytes) }

    package init(_ text: String) { self.init(bytes: text.utf8) }

    init(cString: UnsafePointer<CChar>) {
        self.init(bytes: (0...).lazy.map { UInt8(truncatingIfNeeded: cString[$0]) }.prefix { $0 != 0 })
    }

    package var description: String { String(decoding: bytes, as: UTF8.self) }

    package var isAbsolute: Bool { bytes.first == Self.slash }

    /// Nil for the working folder.
    var parent: Path? {
        guard self != Path(".") else { return nil }
        return bytes.dropLast().lastIndex(of: Self.slash).map { Path(bytes: bytes[...$0]) } ?? Path(".")
    }

    /// The system would stop at a zero byte, and so find another file than the one named. With one, this finds none.
    var cString: [CChar] { (bytes.contains(0) ? [] : bytes.map(CChar.init(truncatingIfNeeded:))) + [0] }

    package static func / (folder: Path, name: Path) -> Path {
        Path(bytes: folder.bytes + (folder.bytes.last == slash ? [] : [slash]) + name.bytes)
    }

    package static func / (folder: Path, name: String) -> Path { folder / Path(name) }
}
