import Bytes
import LibCrypto

/// KDF-DO, tag F9 (OpenPGP card 3.4, 4.3.2). A card that has it switched on takes a hash of the PIN, and counts the PIN itself as wrong.
package struct KDF {
    /// Twice the most that gpg's own format can ask for.
    private static let maxBytes = 1 << 27

    private let hash: Hash
    private let count: Int
    private let salt: [UInt8]

    /// Nil if it is switched off.
    package init?(parsing answer: [UInt8]) throws {
        let outer = try TLV.list(answer)
        let parts = try outer[tag: 0xF9].map(TLV.list) ?? outer
        guard !parts.isEmpty, parts[tag: 0x81] != [0] else { return nil }
        let hashes: [[UInt8]?: Hash] = [[0x08]: .sha256, [0x0A]: .sha512]
        var countField = ByteReader(parts[tag: 0x83] ?? [])
        count = try countField.integer(bytes: 4)
        guard parts[tag: 0x81] == [3], let hash = hashes[parts[tag: 0x82]], let salt = parts[tag: 0x84],
            salt.count <= 64, count <= Self.maxBytes
        else { throw MalformedBytes() }
        self.hash = hash
        self.salt = salt
    }

    package func apply(to pin: [UInt8]) throws -> [UInt8] {
        try hash.digest(repeating: salt + pin, toCount: max(count, salt.count + pin.count))
    }
}
