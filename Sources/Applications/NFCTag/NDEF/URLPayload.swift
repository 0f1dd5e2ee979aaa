/// What a URL record holds: one byte for a common beginning, and the rest.
enum URLPayload {
    /// By their codes, from the NFC Forum's URI record type definition.
    private static let prefixes = [
        "", "http://www.", "https://www.", "http://", "https://", "tel:", "mailto:", "ftp://anonymous:anonymous@",
        "ftp://ftp.", "ftps://", "sftp://", "smb://", "nfs://", "ftp://", "dav://", "news:", "telnet://", "imap:",
        "rtsp://", "urn:", "pop:", "sip:", "sips:", "tftp:", "btspp://", "btl2cap://", "btgoep://", "tcpobex://",
        "irdaobex://", "file://", "urn:epc:id:", "urn:epc:tag:", "urn:epc:pat:", "urn:epc:raw:", "urn:epc:", "urn:nfc:",
    ]

    static func decode(_ payload: [UInt8]) throws(MalformedContent) -> String {
        guard let code = payload.first, code < prefixes.count else {
            throw MalformedContent("its URL begins with no known prefix code")
        }
        return prefixes[Int(code)] + (try String(utf8: payload.dropFirst(), of: "its URL"))
    }

    static func encode(_ url: String) -> [UInt8] {
        let fitting = prefixes.indices.filter { url.utf8.starts(with: prefixes[$0].utf8) }
        let code = fitting.max { prefixes[$0].count < prefixes[$1].count } ?? 0
        return [UInt8(code)] + url.utf8.dropFirst(prefixes[code].count)
    }
}
