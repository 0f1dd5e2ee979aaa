import Bytes

/// A JPEG or JPEG 2000 image, measured and not decoded.
public struct Picture: Sendable {
    /// image/jpeg, image/jp2 or image/j2c.
    public let mimeType: String
    /// In pixels.
    public let width: Int
    /// In pixels.
    public let height: Int
    /// The image file.
    public let bytes: [UInt8]

    /// The size comes from the image itself: the headers that issuers put around it are often wrong.
    package init(_ bytes: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(bytes)
        if bytes.starts(with: [0xFF, 0xD8]) {
            mimeType = "image/jpeg"
            _ = try reader.bytes(2)
            try Self.skipToFrameHeader(&reader)
            height = try reader.integer(bytes: 2)
            width = try reader.integer(bytes: 2)
        } else {
            // A JP2 file wraps the same codestream that some documents store bare.
            let isWrapped = bytes.dropFirst(4).starts(with: "jP  ".utf8)
            mimeType = isWrapped ? "image/jp2" : "image/j2c"
            if isWrapped { try Self.skipToCodestream(&reader) }
            guard try reader.integer(bytes: 4) == 0xFF4F_FF51 else { throw MalformedBytes() }
            _ = try reader.bytes(4)
            let right = try reader.integer(bytes: 4)
            let bottom = try reader.integer(bytes: 4)
            width = right - (try reader.integer(bytes: 4))
            height = bottom - (try reader.integer(bytes: 4))
        }
        guard width > 0, height > 0 else { throw MalformedBytes() }
        self.bytes = bytes
    }

    /// The first face in DG2. Nil for a document without a photo, or with one of an unknown kind.
    package init?(dg2: [UInt8]) throws(MalformedBytes) {
        let image = try Self.firstFace(in: LDSFile.dataGroup(2).content(of: dg2))
        let starts: [[UInt8]] = [[0xFF, 0xD8], [0xFF, 0x4F], [0, 0, 0, 12]]
        guard starts.contains(where: image.starts) else { return nil }
        try self.init(image)
    }

    /// In the encoding of ISO 19794-5 or of ISO 39794-5. Empty if there is none.
    private static func firstFace(in group: TLV) throws(MalformedBytes) -> [UInt8] {
        let template = try TLV.list(TLV.list(group.children[tag: 0x7F61] ?? [])[tag: 0x7F60] ?? [])
        if let block = template.first(where: { $0.tag == 0x7F2E }) {
            return (try? block.child(0xA1, 0x65, 0xA1, 0x30, 0xA1, 0xA0, 0xA0, 0x80).value) ?? []
        }
        guard let record = template[tag: 0x5F2E], record.count > 46 else { return [] }
        var reader = ByteReader(record)
        guard try reader.bytes(12).starts(with: "FAC".utf8) else { throw MalformedBytes() }
        let faces = try reader.integer(bytes: 2)
        let faceLength = try reader.integer(bytes: 4)
        let points = try reader.integer(bytes: 2)
        let headerLength = 32 + 8 * points
        // gmrtd found the face's length off by 1 in British passports and by 8 in New Zealand's, so it is believed only
        // where another face follows.
        let rest = record.dropFirst(14 + headerLength)
        return Array(faces > 1 ? rest.prefix(max(0, faceLength - headerLength)) : rest)
    }

    private static func skipToFrameHeader(_ reader: inout ByteReader) throws(MalformedBytes) {
        while true {
            guard try reader.byte() == 0xFF else { throw MalformedBytes() }
            var marker = try reader.byte()
            while marker == 0xFF { marker = try reader.byte() }
            let isFrame = marker & 0xF0 == 0xC0 && ![0xC4, 0xC8, 0xCC].contains(marker)
            let length = try reader.integer(bytes: 2)
            _ = try reader.bytes(isFrame ? 1 : length - 2)
            if isFrame { return }
        }
    }

    private static func skipToCodestream(_ reader: inout ByteReader) throws(MalformedBytes) {
        while true {
            let length = try reader.integer(bytes: 4)
            let type = try reader.bytes(4)
            let isCodestream = type.elementsEqual("jp2c".utf8)
            _ = try reader.bytes(isCodestream ? (length == 1 ? 8 : 0) : length - 8)
            if isCodestream { return }
        }
    }
}
