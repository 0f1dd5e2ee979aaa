/// Bytes as age writes its keys: Bech32 of BIP 173, without its limit on the length.
package struct Bech32: Equatable, Sendable {
    private static let alphabet = Array("qpzry9x8gf2tvdw0s3jn54khce6mua7l".utf8)
    private static let checksumLength = 6

    /// In lower case.
    package let prefix: String
    package let bytes: [UInt8]

    package init(prefix: String, bytes: [UInt8]) {
        self.prefix = prefix
        self.bytes = bytes
    }

    /// Either case will do.
    package init(parsing text: String) throws(MalformedBytes) {
        let characters = Array(text.lowercased().utf8)
        guard text.utf8.allSatisfy({ $0 < 0x80 }),
            let separator = characters.lastIndex(of: UInt8(ascii: "1"))
        else { throw MalformedBytes() }
        let digits = characters[(separator + 1)...].compactMap { Self.alphabet.firstIndex(of: $0).map(UInt8.init) }
        prefix = String(decoding: characters[..<separator], as: UTF8.self)
        bytes = Self.regrouped(Array(digits.dropLast(Self.checksumLength)), from: 5, to: 8, pads: false)
        // That covers the checksum, the padding and every character.
        guard self.text.utf8.elementsEqual(characters) else { throw MalformedBytes() }
    }

    package var text: String {
        let digits = Self.regrouped(bytes, from: 8, to: 5, pads: true)
        let expandedPrefix: [UInt8] = prefix.utf8.map { $0 >> 5 } + [0] + prefix.utf8.map { $0 & 0x1F }
        let checksum = Self.polymod(expandedPrefix + digits + [UInt8](repeating: 0, count: Self.checksumLength)) ^ 1
        let checkDigits = (0..<Self.checksumLength).reversed().map { UInt8(checksum >> (5 * $0) & 0x1F) }
        return prefix + "1" + String(decoding: (digits + checkDigits).map { Self.alphabet[Int($0)] }, as: UTF8.self)
    }

    private static func polymod(_ digits: [UInt8]) -> Int {
        let generator = [0x3B6A_57B2, 0x2650_8E6D, 0x1EA1_19FA, 0x3D42_33DD, 0x2A14_62B3]
        return digits.reduce(1) { sum, digit in
            generator.indices.reduce((sum & 0x1FF_FFFF) << 5 ^ Int(digit)) {
                sum >> (25 + $1) & 1 == 1 ? $0 ^ generator[$1] : $0
            }
        }
    }

    private static func regrouped(_ groups: [UInt8], from: Int, to: Int, pads: Bool) -> [UInt8] {
        let mask = 1 << to - 1
        var result: [UInt8] = []
        var bits = 0
        var count = 0
        for group in groups {
            bits = (bits << from | Int(group)) & 0xFFFF
            count += from
            while count >= to {
                count -= to
                result.append(UInt8(bits >> count & mask))
            }
        }
        if pads, count > 0 { result.append(UInt8(bits << (to - count) & mask)) }
        return result
    }
}
