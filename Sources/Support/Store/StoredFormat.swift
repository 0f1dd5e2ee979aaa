import Bytes
import JSON
import LibCrypto
import Posix

/// A value that a `RecordStore` keeps, as one file under a name.
package protocol Storable: Equatable, Sendable {
    static var format: StoredFormat { get }

    /// Nil for content that makes no sense, or that belongs under another name.
    init?(content: JSON, name: String)

    func content(name: String) -> JSONObject

    /// The oldest version of the format that can hold this value, so that older releases read all that they can.
    var formatVersion: Int { get }
}

extension Storable {
    package var formatVersion: Int { 1 }
}

/// A format of the files in a home: one JSON object, between its name and version and a checksum.
///
/// The checksum is SHA-256 over the compact JSON of the members before it. It finds damage, not tampering.
package struct StoredFormat: Sendable {
    private let name: String
    /// The newest one.
    private let version: Int
    let sizeLimit: Int

    package init(_ name: String, version: Int, sizeLimit: Int = 16_384) {
        self.name = name
        self.version = version
        self.sizeLimit = sizeLimit
    }

    func encode(_ content: JSONObject, version: Int) throws -> [UInt8] {
        var document = JSONObject([("format", .string(name)), ("version", JSON(version))]).merging(content)
        document["checksum"] = try Self.checksum(of: document)
        return JSON.object(document).encoded + [0x0A]
    }

    /// `read` returns nil for content that makes no sense.
    func decode<Value>(_ bytes: [UInt8], at path: Path, _ read: (JSON) -> Value?) throws -> Value {
        let damaged = StoreError.unreadable(
            "\(path) is damaged, and was left as it is. Restore it from a backup, or move it out of its folder.")
        guard var document = (try? JSON(parsing: bytes[...]))?.object, document["format"]?.string == name,
            let found = document["version"]?.integer
        else { throw damaged }
        guard found <= version else {
            throw StoreError.unreadable(
                "\(path) has format version \(found), and this cardpipe reads up to \(version). "
                    + "It was left as it is: use a newer cardpipe.")
        }
        let checksum = document["checksum"]
        document["checksum"] = nil
        guard checksum == (try Self.checksum(of: document)), let value = read(.object(document)) else { throw damaged }
        return value
    }

    private static func checksum(of document: JSONObject) throws -> JSON {
        .string(try Hash.sha256.digest(JSON.object(document).encoded).hex)
    }
}
