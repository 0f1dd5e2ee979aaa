/// A card's answer to reset (ISO 7816-3, 8), or what a reader makes up for a contactless card (PC/SC part 3).
public struct ATR: Equatable, Sendable {
    /// What this project's virtual cards answer, so that they are known even through pcscd. A storage tag cannot: its
    /// ATR is what tells programs how to read it.
    package static let simulated = ATR(contactless: Array("cardpipe-sim".utf8))

    /// The start of a storage tag's historical bytes, up to PC/SC's RID (PC/SC part 3, 3.1.3.2.3).
    private static let storagePrefix: [UInt8] = [0x80, 0x4F, 0x0C, 0xA0, 0x00, 0x00, 0x03, 0x06]

    /// From TS on.
    public let bytes: [UInt8]

    /// It takes any bytes.
    public init(_ bytes: [UInt8]) { self.bytes = bytes }

    /// The ATR that a reader makes up for an ISO 14443-4 card (PC/SC part 3).
    private init(contactless historicalBytes: [UInt8]) {
        let body = [0x80 | UInt8(historicalBytes.count), 0x80, 0x01] + historicalBytes
        bytes = [0x3B] + body + [body.reduce(0, ^)]
    }

    /// The ATR that a reader makes up for a storage tag.
    package init(storageStandard standard: UInt8, name: Int) {
        self.init(contactless: Self.storagePrefix + [standard] + name.bigEndianBytes(2) + [0, 0, 0, 0])
    }

    /// The card capabilities in a contactless card's historical bytes (ISO 7816-4, 12.1.1.11).
    package var cardCapabilities: [UInt8]? {
        isContactless ? Self.cardCapabilities(inHistoricalBytes: Array(bytes.dropFirst(4).dropLast())) : nil
    }

    /// Finds the card capabilities, tag 7, among historical bytes in COMPACT-TLV (ISO 7816-4, 12.1.1).
    package static func cardCapabilities(inHistoricalBytes bytes: [UInt8]) -> [UInt8]? {
        guard let category = bytes.first, category & 0x7F == 0 else { return nil }
        var rest = bytes.dropFirst()
        while let header = rest.popFirst() {
            let length = Int(header & 0x0F)
            if header >> 4 == 7 { return Array(rest.prefix(length)) }
            rest = rest.dropFirst(length)
        }
        return nil
    }

    /// Whether a reader has made it up for a tag that has only memory, such as an NTAG sticker (PC/SC part 3).
    package var isStorageTag: Bool { storageTag != nil }

    /// The numbers that PC/SC part 3 has for a storage tag's radio standard and its chip.
    package var storageTag: (standard: UInt8, name: Int)? {
        guard isContactless, bytes.count >= 15, bytes.dropFirst(4).starts(with: Self.storagePrefix) else { return nil }
        return (bytes[12], Int(bytes[13]) << 8 | Int(bytes[14]))
    }

    package var isContactless: Bool {
        bytes.count > 4 && bytes[0] == 0x3B && bytes[1] & 0xF0 == 0x80 && bytes[2] == 0x80 && bytes[3] == 0x01
    }
}

extension APDU {
    /// The class of the commands that a reader answers itself (PC/SC part 3).
    package static let readerClass: UInt8 = 0xFF

    /// Get Data, which asks a contactless reader for the card's UID (PC/SC part 3, 3.2.2.1.3).
    package static let getUID = APDU(cla: readerClass, ins: 0xCA, le: 256)
}

extension CardConnection {
    /// Nil for a contact card, which would get the command itself, and where the reader does not tell.
    package func readUID() throws -> [UInt8]? {
        guard atr.isContactless else { return nil }
        let answer = try exchange(CardCommand("GET_UID", APDU.getUID.encoded))
        return answer.status == .success && !answer.data.isEmpty ? answer.data : nil
    }
}
