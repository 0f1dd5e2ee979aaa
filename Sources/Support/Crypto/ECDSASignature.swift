import Bytes

/// The two ways of writing an ECDSA signature.
package enum ECDSASignature {
    package static func der(fromRaw raw: [UInt8]) -> [UInt8] {
        TLV.sequence(
            .unsignedInteger(Array(raw.prefix(raw.count / 2))), .unsignedInteger(Array(raw.dropFirst(raw.count / 2)))
        )
        .encoded
    }

    package static func raw(fromDER der: [UInt8], width: Int) throws -> [UInt8] {
        try TLV(parsing: der).children.flatMap { try BigNumber($0.value).bytes(width: width) }
    }
}
