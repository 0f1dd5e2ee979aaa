import Bytes
import SmartCard

/// A record of an NDEF message as the NFC Forum frames it, with its chunks joined and its payload not looked into.
package struct RawRecord: Equatable, Sendable {
    /// The type name format: how `type` is to be understood.
    package enum Format: UInt8, Sendable {
        case empty, wellKnown, media, absoluteURI, external, unknown
        /// Of every chunk but a record's first.
        case unchanged
    }

    private enum Flag {
        static let first: UInt8 = 0x80
        static let last: UInt8 = 0x40
        static let chunk: UInt8 = 0x20
        static let short: UInt8 = 0x10
        static let hasID: UInt8 = 0x08
    }

    package static let maxPerMessage = 10_000

    package var format: Format
    /// Each of these two has up to 255 bytes.
    package var type: [UInt8] = []
    package var id: [UInt8] = []
    package var payload: [UInt8] = []

    /// The record without its payload, as a message of its own.
    package var header: [UInt8] { Self.encode(message: [RawRecord(format: format, type: type, id: id)]) }

    /// No bytes are no records.
    package static func message(parsing bytes: [UInt8]) throws(CardError) -> [RawRecord] {
        var reader = ByteReader(bytes)
        var records: [RawRecord] = []
        var previousHeader: UInt8 = bytes.isEmpty ? Flag.last : 0
        while previousHeader & Flag.last == 0 {
            guard !reader.isAtEnd else { throw .damagedMessage("no record is marked as the last") }
            let (header, piece) = try next(from: &reader)
            guard (header & Flag.first != 0) == records.isEmpty else {
                throw .damagedMessage("the mark of the first record is missing or repeated")
            }
            if previousHeader & Flag.chunk != 0 {
                guard piece.format == .unchanged, piece.type.isEmpty, piece.id.isEmpty else {
                    throw .damagedMessage("a record in chunks is not continued")
                }
                records[records.count - 1].payload += piece.payload
            } else {
                guard records.count < maxPerMessage else {
                    throw .damagedMessage("it has more than \(maxPerMessage) records")
                }
                records.append(piece)
            }
            previousHeader = header
        }
        guard previousHeader & Flag.chunk == 0 else { throw .damagedMessage("its last record promises another chunk") }
        guard reader.isAtEnd else { throw .damagedMessage("bytes follow its last record") }
        guard records.allSatisfy(\.fitsItsFormat) else {
            throw .damagedMessage("a record's type or payload does not fit its format")
        }
        return records
    }

    package static func encode(message records: [RawRecord]) -> [UInt8] {
        records.enumerated().flatMap { index, record in
            record.encoded(flags: (index == 0 ? Flag.first : 0) | (index == records.count - 1 ? Flag.last : 0))
        }
    }

    private static func next(from reader: inout ByteReader) throws(CardError) -> (header: UInt8, piece: RawRecord) {
        do {
            let header = try reader.byte()
            let typeLength = try reader.integer(bytes: 1)
            let payloadLength = try reader.integer(bytes: header & Flag.short != 0 ? 1 : 4)
            let idLength = header & Flag.hasID != 0 ? try reader.integer(bytes: 1) : 0
            if let format = Format(rawValue: header & 0x07) {
                let piece = RawRecord(
                    format: format, type: try reader.bytes(typeLength), id: try reader.bytes(idLength),
                    payload: try reader.bytes(payloadLength))
                return (header, piece)
            }
        } catch {
            throw .damagedMessage("a record is longer than the message")
        }
        throw .damagedMessage("a record has the reserved format 7")
    }

    private var fitsItsFormat: Bool {
        switch format {
        case .empty: type.isEmpty && id.isEmpty && payload.isEmpty
        case .wellKnown, .media, .absoluteURI, .external: !type.isEmpty
        case .unknown: type.isEmpty
        case .unchanged: false
        }
    }

    private func encoded(flags: UInt8) -> [UInt8] {
        let isShort = payload.count <= 0xFF
        var bytes = [flags | (isShort ? Flag.short : 0) | (id.isEmpty ? 0 : Flag.hasID) | format.rawValue]
        bytes += type.count.bigEndianBytes(1) + payload.count.bigEndianBytes(isShort ? 1 : 4)
        if !id.isEmpty { bytes += id.count.bigEndianBytes(1) }
        return bytes + type + id + payload
    }
}

extension RawRecord {
    /// Nil unless `header` is one record that may have this payload.
    package init?(header: [UInt8], payload: [UInt8]) {
        guard let records = try? Self.message(parsing: header), records.count == 1, records[0].payload.isEmpty else {
            return nil
        }
        self = records[0]
        self.payload = payload
        guard fitsItsFormat else { return nil }
    }
}

extension CardError {
    static func damagedMessage(_ cause: String) -> CardError {
        CardError(.corrupt, "The NDEF message is damaged: \(cause).")
    }
}
