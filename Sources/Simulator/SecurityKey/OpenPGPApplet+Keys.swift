import Bytes
import LibCrypto
import SmartCard

/// The three keys.
extension OpenPGPApplet {
    private static let curves: [(algorithm: RawPublicKey.Algorithm, oid: [UInt8])] = [
        (.p256, OID(arcs: [1, 2, 840, 10045, 3, 1, 7]).content), (.p384, OID(arcs: [1, 3, 132, 0, 34]).content),
        (.ed25519, OID(arcs: [1, 3, 6, 1, 4, 1, 11591, 15, 1]).content),
        (.x25519, OID(arcs: [1, 3, 6, 1, 4, 1, 3029, 1, 5, 1]).content),
    ]
    private static let rsaSizes = [2048, 3072, 4096]
    private static let decrypting = 1

    static var supportedAttributes: [TLV] {
        (0..<3).flatMap { index in
            let unfit: RawPublicKey.Algorithm = index == decrypting ? .ed25519 : .x25519
            let algorithms = rsaSizes.map { .rsa(bits: $0) } + curves.map(\.algorithm).filter { $0 != unfit }
            return algorithms.map { TLV(0xC1 + index, attributes(of: $0, at: index)) }
        }
    }

    static func algorithm(ofAttributes attributes: [UInt8]) -> RawPublicKey.Algorithm? {
        guard attributes.first == 0x01 else {
            return curves.first { attributes.dropFirst().starts(with: $0.oid) }?.algorithm
        }
        return rsaSizes.first { attributes.dropFirst().starts(with: $0.bigEndianBytes(2)) }.map { .rsa(bits: $0) }
    }

    private static func attributes(of algorithm: RawPublicKey.Algorithm, at index: Int) -> [UInt8] {
        guard let oid = curves.first(where: { $0.algorithm == algorithm })?.oid else {
            return [0x01] + (algorithm.byteCount * 8).bigEndianBytes(2) + [0, 0x11, 0]
        }
        if index == decrypting { return [0x12] + oid }
        return [algorithm == .ed25519 ? 0x16 : 0x13] + oid
    }

    /// Stores keys on P-256 and Ed25519 as gpg would, with the fingerprints of version 4 (RFC 9580, 5.5.4.2).
    func install(_ newKeys: [CardKey]) throws {
        let time = 1_577_836_800.bigEndianBytes(4)
        for (index, key) in newKeys.enumerated() {
            let attributes = Self.attributes(of: key.algorithm, at: index)
            let point = (key.algorithm == .ed25519 ? [0x40] : []) + key.publicKey.value
            let bits = 8 * point.count - point[0].leadingZeroBitCount
            var packet: [UInt8] = [4] + time + [attributes[0], UInt8(attributes.count - 1)]
            packet += Array(attributes.dropFirst()) + bits.bigEndianBytes(2) + point
            // SHA-256 and AES-128.
            if index == Self.decrypting { packet += [3, 1, 8, 7] }
            keys[index] = key
            objects[0xC1 + index] = attributes
            objects[0xC7 + index] = try Hash.sha1.digest([0x99] + packet.count.bigEndianBytes(2) + packet)
            objects[0xCE + index] = time
        }
    }

    func generateOrRead(_ command: APDU) throws -> [UInt8] {
        let index = try Self.index(ofTemplate: command.data.first.map(Int.init))
        if command.p1 == 0x80 { try replaceKey(at: index) { try CardKey(generating: $0) } }
        guard let key = keys[index] else { throw Failure(.referencedDataNotFound) }
        return TLV(0x7F49, key.template).encoded
    }

    func importKey(_ command: APDU) throws {
        let parts = try TLV(parsing: command.data).expecting(0x4D).children
        var headers = ByteReader(parts[tag: 0x7F48] ?? [])
        var values = ByteReader(parts[tag: 0x5F48] ?? [])
        var numbers: [Int: [UInt8]] = [:]
        while !headers.isAtEnd {
            let (tag, length) = try TLV.header(from: &headers)
            numbers[tag] = try values.bytes(length ?? 0)
        }
        let first = numbers[0x92] ?? []
        try replaceKey(at: Self.index(ofTemplate: parts.first?.tag)) { algorithm in
            if case .rsa(let bits) = algorithm { return try CardKey(primes: first, numbers[0x93] ?? [], bits: bits) }
            return try CardKey(algorithm, scalar: algorithm == .x25519 ? first.reversed() : first)
        }
    }

    func useKey(_ command: APDU) throws -> Reply {
        guard let index = command.ins == 0x88 ? 2 : [0x9E9A: 0, 0x8086: Self.decrypting][command.address] else {
            throw Failure(.incorrectP1P2)
        }
        try require(verified.contains(index == 0 ? 0x81 : 0x82), else: .securityStatusNotSatisfied)
        guard let key = keys[index] else { throw Failure(.referencedDataNotFound) }
        let mode = objects[0xD6 + index]?.first ?? 0
        let needsTouch = mode >= 3 ? !hasCachedTouch : mode != 0
        // A YubiKey's word for a missed touch is unconfirmed here. This one is in GnuPG's table.
        return try .data(needsTouch: needsTouch, missed: 0x6600) { [self] in
            if needsTouch { hasCachedTouch = true }
            guard index != Self.decrypting else { return try Self.decipher(command.data, with: key) }
            let signature = try Self.sign(command.data, with: key)
            if index == 0 {
                signatureCount = min(signatureCount + 1, 0xFF_FFFF)
                if objects[0xC4]?.first == 0 { verified.remove(0x81) }
            }
            return signature
        }
    }

    private static func sign(_ input: [UInt8], with key: CardKey) throws -> [UInt8] {
        let size = key.algorithm.byteCount
        guard key.algorithm.isRSA else { return try Signature(key.algorithm, der: key.operate(on: input)).raw }
        try require(input.count <= size - 11, else: .incorrectData)
        return try key.operate(on: [0, 1] + repeatElement(0xFF, count: size - 3 - input.count) + [0] + input)
    }

    private static func decipher(_ input: [UInt8], with key: CardKey) throws -> [UInt8] {
        guard key.algorithm.isRSA else { return try key.agree(with: TLV(parsing: input).child(0x7F49, 0x86).value) }
        let block = try key.operate(on: Array(input.dropFirst()))
        guard block.starts(with: [0, 2]), let end = block.dropFirst(2).firstIndex(of: 0) else {
            throw Failure(.incorrectData)
        }
        return Array(block[(end + 1)...])
    }

    private func replaceKey(at index: Int, _ make: (RawPublicKey.Algorithm) throws -> CardKey) throws {
        try require(verified.contains(0x83), else: .securityStatusNotSatisfied)
        guard let algorithm = Self.algorithm(ofAttributes: objects[0xC1 + index] ?? []) else {
            throw Failure(.incorrectData)
        }
        keys[index] = try make(algorithm)
        if index == 0 { signatureCount = 0 }
    }

    private static func index(ofTemplate tag: Int?) throws -> Int {
        guard let index = [0xB6, 0xB8, 0xA4].firstIndex(of: tag) else { throw Failure(.incorrectData) }
        return index
    }
}
