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
        bytes = Array(digits.dropLast(Self.checksumLength)).regrouped(from: 5, to: 8).groups
        // That covers the checksum, the padding and every character.
        guard self.text.utf8.elementsEqual(characters) else { throw MalformedBytes() }
    }

    package var text: String {
        var (digits, rest) = bytes.regrouped(from: 8, to: 5)
        if let rest { digits.append(rest) }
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
}
