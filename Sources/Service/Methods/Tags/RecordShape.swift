import JSON
import JSONRPC
import NFCTag

/// A record as a host is told of it. A host can pass the same back.
extension Shape<Record> {
    static var record: Self {
        let inner = object(fields).titled("PosterRecord").list
        let records = Field<Record>.optional("records", inner, "Of a smart-poster.", inExample: false) {
            if case .smartPoster(let records) = $0.content { records } else { nil }
        }
        return object(fields + [records]).titled("Record")
    }

    private static var fields: [Field<Record>] {
        let types = "text, url, smart-poster, mime, absolute-url, empty, unknown, DOMAIN:NAME, or :NAME for any other."
        return [
            Field("recordType", .text(example: "url"), types, \.content.typeName),
            .optional("id", .text(example: ""), nil, inExample: false) { $0.id.isEmpty ? nil : $0.id },
            .optional("url", .text(example: "https://example.com"), "Of a url or an absolute-url.", \.content.url),
            .optional("text", .text(example: ""), "Of a text.", inExample: false, \.content.text?.text),
            .optional(
                "lang", .text(example: ""), "Of a text; en by default.", inExample: false, \.content.text?.language),
            .optional("encoding", .oneOf(["utf-8", "utf-16"]), "Of a text; utf-8 if absent.", inExample: false) {
                $0.content.text?.isUTF16 == true ? "utf-16" : nil
            },
            .optional("mediaType", .text(example: ""), "Of a mime.", inExample: false, \.content.mediaType),
            .optional("data", .hex(example: ""), "The payload of any other type.", inExample: false, \.content.data),
            .optional("wifi", .wifi, "Of a mime that names a network. It can stand for its data.", inExample: false) {
                record in
                record.content.mediaType.flatMap { WiFiNetwork(mediaType: $0, data: record.content.data ?? []) }
            },
            .optional(
                "malformed", .text(example: ""),
                "Why its content cannot be decoded. It is then unknown, with its data.", inExample: false
            ) { $0.content.malformed?.cause },
            .optional(
                "header", .hex(example: ""), "Of a malformed record: its type and id, so that it can be written back.",
                inExample: false
            ) { $0.content.malformed?.raw.header },
        ]
    }
}

extension Shape<WiFiNetwork> {
    fileprivate static var wifi: Self {
        object(
            Field("ssid", .text(example: ""), nil, \.ssid),
            .optional("password", .text(example: ""), nil, \.password),
            .optional("authentication", .anyCase, "By default WPA2, or open without a password.", \.authentication)
        ).titled("WiFi")
    }
}

extension Record.Content {
    fileprivate var typeName: String {
        switch self {
        case .empty: "empty"
        case .text: "text"
        case .url: "url"
        case .smartPoster: "smart-poster"
        case .mime: "mime"
        case .absoluteURL: "absolute-url"
        case .wellKnown(let type, _): ":" + type
        case .external(let type, _): type
        case .unknown, .malformed: "unknown"
        }
    }

    fileprivate var malformed: (raw: RawRecord, cause: String)? {
        if case .malformed(let raw, let cause) = self { (raw, cause) } else { nil }
    }
    fileprivate var text: TextContent? { if case .text(let text) = self { text } else { nil } }
    fileprivate var mediaType: String? { if case .mime(let type, _) = self { type } else { nil } }

    fileprivate var url: String? {
        switch self {
        case .url(let url), .absoluteURL(let url, _): url
        default: nil
        }
    }

    fileprivate var data: [UInt8]? {
        switch self {
        case .mime(_, let data), .wellKnown(_, let data), .external(_, let data), .unknown(let data): data
        case .malformed(let raw, _): raw.payload
        case .absoluteURL(_, let data): data.isEmpty ? nil : data
        case .empty, .text, .url, .smartPoster: nil
        }
    }
}
