import Bytes

/// What a card with Yubico's extensions tells of a slot, a PIN or its management key.
struct Metadata {
    let algorithmCode: UInt8?
    let pinPolicy: PINPolicy?
    let touchPolicy: TouchPolicy?
    let keyTemplate: [UInt8]?
    let isImported: Bool
    let isFactorySet: Bool?
    let triesLeft: Int?

    init(parsing answer: [UInt8]) throws {
        let parts = try TLV.list(answer)
        guard !parts.isEmpty else { throw MalformedBytes() }
        var policies = ByteReader(parts[tag: 0x02] ?? [0, 0])
        algorithmCode = parts[tag: 0x01]?.first
        pinPolicy = try PINPolicy(code: policies.byte())
        touchPolicy = try TouchPolicy(code: policies.byte())
        keyTemplate = parts[tag: 0x04]
        isImported = parts[tag: 0x03] == [2]
        isFactorySet = parts[tag: 0x05].map { $0 != [0] }
        triesLeft = parts[tag: 0x06]?.last.map(Int.init)
    }
}
