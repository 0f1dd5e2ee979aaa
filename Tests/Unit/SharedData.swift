import Bytes
import JSON
import JSONRPC
import Posix

/// The independent test data beside the project, which not every checkout has.
enum SharedData {
    private static let folder = "/" + #filePath.split(separator: "/").dropLast(4).joined(separator: "/") + "/shared"

    static var isThere: Bool { (try? listFolder(Path(folder))) != nil }

    static func bytes(_ path: String) throws -> [UInt8] { try readFile(Path(folder) / path, limit: 1 << 24) }
    static func json(_ path: String) throws -> JSON { try JSON(parsing: bytes(path)[...]) }
}

extension JSON {
    /// The bytes at a JSON Pointer, without its first slash; nil if there are none.
    func bytes(_ path: String) -> [UInt8]? { JSONPointer("/" + path)?.value(in: self)?.string.flatMap(Hex.decode) }
    func list(_ name: String) -> [JSON] { self[name]?.array ?? [] }
}
