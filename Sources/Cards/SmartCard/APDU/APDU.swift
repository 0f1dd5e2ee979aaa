import Bytes

/// A command APDU (ISO 7816-4, 5.1).
public struct APDU: Equatable, Sendable {
    package static let maxShortLc = 255
    package static let maxShortLe = 256
    /// A header, Lc, the data and Le.
    package static let maxShortLength = 261
    /// The bit of CLA that says that more commands of a chain follow (ISO 7816-4, 5.4.1).
    package static let chainingBit: UInt8 = 0x10

    /// The class byte.
    public var cla: UInt8
    /// The instruction byte.
    public var ins: UInt8
    /// The first parameter byte.
    public var p1: UInt8
    /// The second parameter byte.
    public var p2: UInt8
    /// The command data field, of Lc bytes: at most 65,535.
    public var data: [UInt8]
    /// How many bytes the response may have, from 1 to 65,536. Nil sends no Le.
    public var le: Int?

    /// From its fields.
    public init(cla: UInt8, ins: UInt8, p1: UInt8 = 0, p2: UInt8 = 0, data: [UInt8] = [], le: Int? = nil) {
        self.cla = cla
        self.ins = ins
        self.p1 = p1
        self.p2 = p2
        self.data = data
        self.le = le
    }

    /// Parses the short or the extended form.
    public init(parsing bytes: [UInt8]) throws {
        var reader = ByteReader(bytes)
        self.init(cla: try reader.byte(), ins: try reader.byte(), p1: try reader.byte(), p2: try reader.byte())
        let isExtended = bytes.count > 5 && bytes[4] == 0
        if isExtended { _ = try reader.byte() }
        let width = isExtended ? 2 : 1
        if bytes.count > (isExtended ? 7 : 5) {
            data = try reader.bytes(try reader.integer(bytes: width))
            guard !data.isEmpty else { throw MalformedBytes() }
        }
        if !reader.isAtEnd {
            let field = try reader.integer(bytes: width)
            le = field == 0 ? 1 << (8 * width) : field
        }
        guard reader.isAtEnd else { throw MalformedBytes() }
    }

    /// SELECT by AID (ISO 7816-4, 11.1.1). A P2 of 00 asks for the FCI, and 0C for no response data.
    package static func select(_ aid: [UInt8], p2: UInt8 = 0) -> APDU {
        APDU(cla: 0x00, ins: 0xA4, p1: 0x04, p2: p2, data: aid)
    }

    package var isExtended: Bool { data.count > Self.maxShortLc || (le ?? 0) > Self.maxShortLe }

    /// Splits the data for command chaining (ISO 7816-4, 5.3.3). Only the last command has an Le.
    package func commandChain(maxLc size: Int) -> (leading: [APDU], last: APDU) {
        let pieces = data.pieces(of: size)
        var last = self
        last.data = pieces.last ?? []
        return (pieces.dropLast().map { APDU(cla: cla | Self.chainingBit, ins: ins, p1: p1, p2: p2, data: $0) }, last)
    }

    /// Its bytes, in the short form wherever that can hold them, and else with extended length.
    public var encoded: [UInt8] {
        let width = isExtended ? 2 : 1
        var bytes = [cla, ins, p1, p2]
        if isExtended { bytes.append(0) }
        if !data.isEmpty { bytes += data.count.bigEndianBytes(width) + data }
        if let le { bytes += le.bigEndianBytes(width) }
        return bytes
    }
}

/// A response APDU (ISO 7816-4, 5.1).
public struct ResponseAPDU: Equatable, Sendable {
    /// The response data field.
    public var data: [UInt8]
    /// SW1 and SW2.
    public var status: StatusWord

    /// From its fields.
    public init(_ data: [UInt8] = [], status: StatusWord = .success) {
        self.data = data
        self.status = status
    }

    /// The last two bytes are the status word.
    public init(parsing bytes: [UInt8]) throws(BadResponse) {
        guard bytes.count >= 2 else { throw BadResponse.noStatusWord }
        self.init(
            Array(bytes[..<(bytes.count - 2)]), status: StatusWord(bytes[bytes.count - 2], bytes[bytes.count - 1]))
    }

    /// Its bytes.
    public var encoded: [UInt8] { data + status.bytes }
}

/// A response that breaks ISO 7816-4 itself, whatever the application.
public enum BadResponse: Error {
    /// It has fewer than two bytes.
    case noStatusWord
    /// Its 61xx go on for over 1,024 rounds or 1 MiB.
    case endless
}
