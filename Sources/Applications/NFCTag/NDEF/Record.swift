import Bytes
import SmartCard

/// A record in the model of Web NFC. Its id and the names of its types have up to 255 bytes.
package struct Record: Equatable, Sendable {
    package enum Content: Equatable, Sendable {
        case empty
        case text(TextContent)
        case url(String)
        case smartPoster([Record])
        case mime(mediaType: String, data: [UInt8])
        case absoluteURL(String, data: [UInt8])
        /// Any other type of the NFC Forum's, or one that is local to a smart poster.
        case wellKnown(type: String, data: [UInt8])
        /// A type of the form `domain:name`.
        case external(type: String, data: [UInt8])
        case unknown([UInt8])
        /// Its content cannot be decoded, for this cause. It is written back as it is.
        case malformed(RawRecord, cause: String)
    }

    package let content: Content
    /// Empty if it has none.
    package let id: String

    package init(_ content: Content, id: String = "") {
        self.content = content
        self.id = id
    }

    package static func decode(message: [UInt8]) throws(CardError) -> [Record] {
        try decode(message: message, isInPoster: false)
    }

    package static func encode(message records: [Record]) -> [UInt8] {
        RawRecord.encode(message: records.map(\.raw))
    }

    /// Whether it has the form `domain:name`, which no type of Web NFC's own has.
    package static func isExternalType(_ type: String) -> Bool {
        type.utf8.first != UInt8(ascii: ":") && type.utf8.contains(UInt8(ascii: ":"))
    }

    private static func decode(message: [UInt8], isInPoster: Bool) throws(CardError) -> [Record] {
        try RawRecord.message(parsing: message).map { raw in
            do throws(MalformedContent) {
                return Record(try content(of: raw, isInPoster: isInPoster), id: try String(utf8: raw.id, of: "its id"))
            } catch {
                return Record(.malformed(raw, cause: error.cause), id: String(validating: raw.id, as: UTF8.self) ?? "")
            }
        }
    }

    private static func content(of raw: RawRecord, isInPoster: Bool) throws(MalformedContent) -> Content {
        let type = try String(utf8: raw.type, of: "its type")
        switch (raw.format, type) {
        case (.empty, _): return .empty
        case (.wellKnown, "T"): return .text(try TextContent(payload: raw.payload))
        case (.wellKnown, "U"): return .url(try URLPayload.decode(raw.payload))
        case (.wellKnown, "Sp"):
            guard !isInPoster else { throw MalformedContent("it is a smart poster inside another") }
            guard let records = try? decode(message: raw.payload, isInPoster: true) else {
                throw MalformedContent("its content is no NDEF message")
            }
            return .smartPoster(records)
        case (.wellKnown, _): return .wellKnown(type: type, data: raw.payload)
        case (.media, _): return .mime(mediaType: type, data: raw.payload)
        case (.absoluteURI, _): return .absoluteURL(type, data: raw.payload)
        case (.external, _) where isExternalType(type): return .external(type: type, data: raw.payload)
        case (.external, _): throw MalformedContent("its external type has no domain")
        case (.unknown, _), (.unchanged, _): return .unknown(raw.payload)
        }
    }

    private var raw: RawRecord {
        func record(_ format: RawRecord.Format, _ type: String, _ payload: [UInt8]) -> RawRecord {
            RawRecord(format: format, type: Array(type.utf8), id: Array(id.utf8), payload: payload)
        }
        return switch content {
        case .empty: record(.empty, "", [])
        case .text(let text): record(.wellKnown, "T", text.payload)
        case .url(let url): record(.wellKnown, "U", URLPayload.encode(url))
        case .smartPoster(let records): record(.wellKnown, "Sp", Self.encode(message: records))
        case .mime(let mediaType, let data): record(.media, mediaType, data)
        case .absoluteURL(let url, let data): record(.absoluteURI, url, data)
        case .wellKnown(let type, let data): record(.wellKnown, type, data)
        case .external(let type, let data): record(.external, type, data)
        case .unknown(let data): record(.unknown, "", data)
        case .malformed(let raw, _): raw
        }
    }
}

/// Why a record that is framed well cannot be decoded. It quotes nothing, since a YubiKey's record is a password.
struct MalformedContent: Error {
    let cause: String

    init(_ cause: String) { self.cause = cause }
}

extension String {
    init(utf8 bytes: some Sequence<UInt8>, of part: String) throws(MalformedContent) {
        guard let text = String(validating: bytes, as: UTF8.self) else {
            throw MalformedContent("\(part) is not UTF-8")
        }
        self = text
    }
}
