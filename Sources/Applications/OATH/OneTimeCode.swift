import Bytes

/// The number of RFC 4226, section 5.3, and the ways of showing it.
struct OneTimeCode {
    private static let steamAlphabet = Array("23456789BCDFGHJKMNPQRTVWXY")

    private let number: Int
    private let digitCount: Int

    /// From a whole HMAC, by dynamic truncation.
    init(mac: [UInt8], digitCount: Int) throws {
        var reader = ByteReader(Array(mac.dropFirst(Int((mac.last ?? 0) & 0x0F))))
        number = try reader.integer(bytes: 4) & 0x7FFF_FFFF
        self.digitCount = digitCount
    }

    /// From a key's full response, 75, or its truncated one, 76.
    init(response: TLV) throws {
        guard [0x75, 0x76].contains(response.tag), let count = response.value.first, (1...10).contains(count) else {
            throw MalformedBytes()
        }
        // A last byte of zero says that the number is at the start.
        try self.init(
            mac: Array(response.value.dropFirst()) + (response.tag == 0x76 ? [0] : []), digitCount: Int(count))
        guard response.value.count >= 5 else { throw MalformedBytes() }
    }

    var digits: String { String((String(repeating: "0", count: digitCount) + String(number)).suffix(digitCount)) }

    func text(for credential: Credential) -> String {
        guard credential.isSteam else { return digits }
        let base = Self.steamAlphabet.count
        return String(sequence(first: number) { $0 / base }.prefix(5).map { Self.steamAlphabet[$0 % base] })
    }
}
