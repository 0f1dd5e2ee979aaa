import Bytes

/// Tells age's plugin which key to use. It holds no secret. People keep these in files, so the format stays readable.
package struct AgeIdentity: Equatable, Sendable {
    private static let prefix = "age-plugin-cardpipe-"
    private static let version: UInt8 = 1

    package let keyName: String
    package let serialNumber: String?
    /// With this, a file that is for another key needs no card.
    package let recipient: AgeRecipient

    package init(keyName: String, serialNumber: String?, recipient: AgeRecipient) {
        self.keyName = keyName
        self.serialNumber = serialNumber
        self.recipient = recipient
    }

    /// Nil for the empty identity of `age -j cardpipe`, which stands for any key.
    package init?(parsing text: String) throws(MalformedBytes) {
        let decoded = try Bech32(parsing: text)
        guard decoded.prefix == Self.prefix else { throw MalformedBytes() }
        guard !decoded.bytes.isEmpty else { return nil }
        let fields = try TLV.list(Array(decoded.bytes.dropFirst()))
        guard decoded.bytes[0] == Self.version, let name = fields[tag: 0x80],
            let recipient = fields[tag: 0x82].flatMap(AgeRecipient.init(bytes:))
        else { throw MalformedBytes() }
        self.init(
            keyName: String(decoding: name, as: UTF8.self),
            serialNumber: fields[tag: 0x81].map { String(decoding: $0, as: UTF8.self) }, recipient: recipient)
    }

    package var text: String {
        let fields = [
            TLV(0x80, Array(keyName.utf8)), serialNumber.map { TLV(0x81, Array($0.utf8)) }, TLV(0x82, recipient.bytes),
        ]
        let bytes = [Self.version] + fields.flatMap { $0?.encoded ?? [] }
        return Bech32(prefix: Self.prefix, bytes: bytes).text.uppercased()
    }
}
