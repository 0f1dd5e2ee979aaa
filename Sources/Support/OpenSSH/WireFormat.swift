import Bytes

/// The data types of SSH (RFC 4251, section 5).
extension ByteReader {
    mutating func string() throws(MalformedBytes) -> [UInt8] { try bytes(integer(bytes: 4)) }

    mutating func text() throws(MalformedBytes) -> String {
        guard let text = String(validating: try string(), as: UTF8.self) else { throw MalformedBytes() }
        return text
    }

    /// A natural number, with zeros in front up to `width`.
    mutating func mpint(width: Int = 0) throws(MalformedBytes) -> [UInt8] {
        let bytes = try string()
        guard bytes.first ?? 0 < 0x80 else { throw MalformedBytes() }
        let digits = Array(bytes.drop { $0 == 0 })
        return repeatElement(0, count: Swift.max(0, width - digits.count)) + digits
    }

    func expectEnd() throws(MalformedBytes) {
        guard isAtEnd else { throw MalformedBytes() }
    }
}

func string(_ bytes: [UInt8]) -> [UInt8] { bytes.count.bigEndianBytes(4) + bytes }
func string(_ text: String) -> [UInt8] { string(Array(text.utf8)) }
func mpint(_ number: some Sequence<UInt8>) -> [UInt8] { string(TLV.unsignedInteger(Array(number)).value) }
