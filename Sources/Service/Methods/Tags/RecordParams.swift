import Bytes
import JSON
import JSONRPC
import NFCTag

/// The ways in which a host gives a message. Each decodes to the message's bytes.
extension ValueType<[UInt8]> {
    static var records: Self {
        ValueType<Record>.record(isInPoster: false).list(count: 0...RawRecord.maxPerMessage).map {
            records throws(InvalidValue) in
            let message = Record.encode(message: records)
            guard message.count <= NDEFMethods.maxBytes else {
                throw InvalidValue(
                    "they make \(message.count) bytes, and the limit is \(NDEFMethods.maxBytes)", [.size])
            }
            return message
        }
    }

    static var urlMessage: Self {
        ValueType<String>.url(bytes: 1...65_536).map { Record.encode(message: [Record(.url($0))]) }
    }

    static var textMessage: Self {
        ValueType<String>.text(bytes: 0...65_536).map {
            Record.encode(message: [Record(.text(TextContent($0, language: "en")))])
        }
    }

    static var wellFormedMessage: Self {
        hex(bytes: 0...NDEFMethods.maxBytes).map { message throws(InvalidValue) in
            do { _ = try Record.decode(message: message) } catch {
                throw InvalidValue("it is no message. \(RPCError(mapping: error).message.dropLast())")
            }
            return message
        }
    }
}

extension ValueType<String> {
    /// A phone opens only a URL with a scheme, which people tend to leave out.
    fileprivate static func url(bytes: ClosedRange<Int>) -> Self {
        text(bytes: bytes).map { typed throws(InvalidValue) in
            let url = String(decoding: Array(typed.unmarked.utf8).trimmed, as: UTF8.self)
            let scheme = url.prefix { $0.isASCII && ($0.isLetter || $0.isNumber || "+-.".contains($0)) }
            guard scheme.first?.isLetter == true, url.dropFirst(scheme.count).first == ":" else {
                throw InvalidValue("it does not begin with a scheme, such as https://")
            }
            guard url.utf8.allSatisfy({ $0 > 0x20 }) else {
                throw InvalidValue("it has a space or a control character")
            }
            return url
        }
    }

    /// In the shape of BCP 47, or empty.
    fileprivate static var language: Self {
        text(bytes: 0...TextContent.maxLanguageLength).map { tag throws(InvalidValue) in
            let parts = tag.split(separator: "-", omittingEmptySubsequences: false)
            let isWellFormed = parts.allSatisfy {
                (1...8).contains($0.count) && $0.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber) }
            }
            guard isWellFormed || tag.isEmpty else { throw InvalidValue("it is not like en or pt-BR") }
            return tag
        }
    }

    fileprivate static var mediaType: Self {
        text(bytes: 1...255).map { type throws(InvalidValue) in
            let essence = type.utf8.prefix { $0 != UInt8(ascii: ";") }
            guard essence.split(separator: UInt8(ascii: "/")).count == 2, essence.allSatisfy(\.isVisibleASCII)
            else {
                throw InvalidValue("it is not like text/plain")
            }
            return type
        }
    }
}

extension ValueType<Record> {
    private static let text = ValueType<String>.text(bytes: 0...NDEFMethods.maxBytes)
    private static let data = ValueType<[UInt8]>.hex(bytes: 0...NDEFMethods.maxBytes)

    fileprivate static func record(isInPoster: Bool) -> Self {
        // Only the outer schema is ever shown, and building it for each poster would be slow.
        Self("a record", schema: isInPoster ? [:] : Shape.record.schema) { json throws(InvalidValue) in
            var members = try Members(of: json)
            let content = try content(
                of: members.take("recordType", .text(bytes: 1...256)), &members, isInPoster: isInPoster)
            let id = content == .empty ? nil : try members.takeIfAny("id", .text(bytes: 0...255))
            try members.finish()
            if case .malformed(let raw, _) = content, let id, !id.utf8.elementsEqual(raw.id) {
                throw InvalidValue("its id disagrees with its header")
            }
            return Record(content, id: id ?? "")
        }
    }

    private static func content(of type: String, _ members: inout Members, isInPoster: Bool) throws(InvalidValue)
        -> Record.Content
    {
        switch type {
        case "empty": return .empty
        case "text":
            let language = try members.takeIfAny("lang", .language)
            let isUTF16 = try members.takeIfAny("encoding", .choice([("utf-8", false), ("utf-16", true)]))
            return .text(
                TextContent(try members.take("text", text), language: language ?? "en", isUTF16: isUTF16 ?? false))
        case "url": return .url(try members.take("url", .url(bytes: 1...NDEFMethods.maxBytes)))
        case "absolute-url":
            return .absoluteURL(
                try members.take("url", .url(bytes: 1...255)), data: try members.takeIfAny("data", data) ?? [])
        case "mime": return try mime(&members)
        case "unknown": return try unknown(&members)
        case "smart-poster":
            guard !isInPoster else { throw InvalidValue("a smart-poster holds another") }
            let records = try members.take("records", record(isInPoster: true).list(count: 1...RawRecord.maxPerMessage))
            let urls = records.count { if case .url = $0.content { true } else { false } }
            let hasMalformed = records.contains { if case .malformed = $0.content { true } else { false } }
            guard urls == 1 || (urls == 0 && hasMalformed) else {
                throw InvalidValue("a smart-poster has not exactly one url among its records")
            }
            return .smartPoster(records)
        case ":T", ":U", ":Sp": throw InvalidValue("that type goes by the name text, url or smart-poster")
        case _ where type.utf8.first == UInt8(ascii: ":") && type.utf8.count > 1:
            return .wellKnown(type: String(type.unicodeScalars.dropFirst()), data: try members.take("data", data))
        case _ where Record.isExternalType(type) && type.utf8.count <= 255:
            return .external(type: type, data: try members.take("data", data))
        default:
            throw InvalidValue(
                "its recordType is none of text, url, smart-poster, mime, absolute-url, empty, unknown, DOMAIN:NAME and :NAME"
            )
        }
    }

    private static func unknown(_ members: inout Members) throws(InvalidValue) -> Record.Content {
        let payload = try members.take("data", data)
        guard let cause = try members.takeIfAny("malformed", text) else { return .unknown(payload) }
        guard let raw = RawRecord(header: try members.take("header", data), payload: payload) else {
            throw InvalidValue("its header is not as it was read")
        }
        return .malformed(raw, cause: cause)
    }

    /// A record that was read has both `wifi` and `data`, so a change to just one must not go unnoticed.
    private static func mime(_ members: inout Members) throws(InvalidValue) -> Record.Content {
        guard let network = try members.takeIfAny("wifi", .wifi) else {
            return .mime(mediaType: try members.take("mediaType", .mediaType), data: try members.take("data", data))
        }
        let mediaType = try members.takeIfAny("mediaType", .mediaType) ?? WiFiNetwork.mediaType
        let given = try members.takeIfAny("data", data)
        if given == nil, let problem = network.problem {
            throw InvalidValue("no phone could join its network: \(problem)")
        }
        let data = given ?? network.data
        guard WiFiNetwork(mediaType: mediaType, data: data) == network else {
            throw InvalidValue("its wifi disagrees with its data or mediaType, which can be left out")
        }
        return .mime(mediaType: mediaType, data: data)
    }
}

extension ValueType<WiFiNetwork> {
    fileprivate static var wifi: Self {
        Self("a network", schema: [:]) { json throws(InvalidValue) in
            var members = try Members(of: json)
            let ssid = try members.take("ssid", .text(bytes: 1...32))
            let password = try members.takeIfAny("password", .text(bytes: 0...64)) ?? ""
            let authentication = try members.takeIfAny("authentication", ValueType<WiFiNetwork.Authentication>.anyCase)
            try members.finish()
            return WiFiNetwork(
                ssid: ssid, password: password, authentication: authentication ?? (password.isEmpty ? .open : .wpa2))
        }
    }
}
