import Bytes

/// The two ways of writing an ECDSA signature.
package enum ECDSASignature {
    package static func der(fromRaw raw: [UInt8]) -> [UInt8] {
        TLV.sequence(
            .unsignedInteger(Array(raw.prefix(raw.count / 2))), .unsignedInteger(Array(raw.dropFirst(raw.count / 2)))
        )
        .encoded
    }

    /// Nil unless it is a sequence of two integers.
    static func der(fromBER ber: [UInt8]) -> [UInt8]? {
        guard let numbers = try? TLV(parsing: ber).expecting(0x30).children, numbers.map(\.tag) == [2, 2] else {
            return nil
        }
        return TLV(0x30, containing: numbers.map { .unsignedInteger($0.value) }).encoded
    }

    package static func raw(fromDER der: [UInt8], width: Int) throws -> [UInt8] {
        try TLV(parsing: der).children.flatMap { try BigNumber($0.value).bytes(width: width) }
    }
}
