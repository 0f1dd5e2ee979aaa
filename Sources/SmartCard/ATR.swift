/// A card's answer to reset.
package struct ATR: Equatable, Sendable {
    /// What every virtual card of this project answers, so that it is known for one even through pcscd.
    package static let simulated = ATR(contactless: Array("cardpipe-sim".utf8))

    package let bytes: [UInt8]

    package init(_ bytes: [UInt8]) { self.bytes = bytes }

    /// The ATR that a reader makes up for an ISO 14443-4 card (PC/SC part 3).
    private init(contactless historicalBytes: [UInt8]) {
        let body = [0x80 | UInt8(historicalBytes.count), 0x80, 0x01] + historicalBytes
        bytes = [0x3B] + body + [body.reduce(0, ^)]
    }

    package var isContactless: Bool {
        bytes.count > 4 && bytes[0] == 0x3B && bytes[1] & 0xF0 == 0x80 && bytes[2] == 0x80 && bytes[3] == 0x01
    }
}

extension APDU {
    /// Asks a contactless reader, not the card, for the card's UID (PC/SC part 3).
    package static let getUID = APDU(cla: 0xFF, ins: 0xCA, le: 256)
}
