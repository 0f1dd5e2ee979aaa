import Bytes
import JSON
import LibCrypto

/// A private key inside the virtual key.
struct CardKey {
    let publicKey: RawPublicKey
    let isImported: Bool
    private let key: PrivateKey
    /// Kept, since a stored card writes all its keys after every command.
    private let der: [UInt8]

    private init(_ key: PrivateKey, isImported: Bool) throws {
        self.key = key
        self.isImported = isImported
        der = try key.der
        publicKey = try RawPublicKey(spki: key.publicKey.spki)
    }

    init(generating algorithm: RawPublicKey.Algorithm) throws { try self.init(.generate(algorithm), isImported: false) }

    init(_ algorithm: RawPublicKey.Algorithm, scalar: [UInt8], isImported: Bool = true) throws {
        try require(!algorithm.isRSA && (1...algorithm.byteCount).contains(scalar.count), else: .incorrectData)
        let key: PrivateKey
        if algorithm.isECDSA {
            key = try PrivateKey(curve: algorithm == .p256 ? "prime256v1" : "secp384r1", scalar: scalar)
        } else {
            let name = TLV.sequence(.oid([1, 3, 101, algorithm == .ed25519 ? 112 : 110]))
            key = try PrivateKey(der: TLV.sequence(.integer(0), name, TLV(0x04, TLV(0x04, scalar).encoded)).encoded)
        }
        try self.init(key, isImported: isImported)
    }

    /// An RSA key with the exponent 65537, as PKCS #1 lays it out.
    init(primes first: [UInt8], _ second: [UInt8], bits: Int) throws {
        let p = try BigNumber(first)
        let q = try BigNumber(second)
        try require(p.bitCount == bits / 2 && q.bitCount == bits / 2, else: .incorrectData)
        let one = try BigNumber([1])
        let e = try BigNumber([1, 0, 1])
        let d = try e.inverse(mod: (p - one) * (q - one))
        let numbers = try [p * q, e, d, p, q, d % (p - one), d % (q - one), q.inverse(mod: p)]
        let der = TLV(0x30, containing: [.integer(0)] + numbers.map { .unsignedInteger($0.bytes()) }).encoded
        try self.init(PrivateKey(der: der), isImported: true)
    }

    init(memory: JSON) throws {
        try self.init(PrivateKey(der: memory.bytes("der", count: 1...4096)), isImported: memory.flag("imported"))
    }

    var memory: JSONObject { ["der": JSON(bytes: der), "imported": .bool(isImported)] }
    var algorithm: RawPublicKey.Algorithm { publicKey.algorithm }

    /// The content of 7F49.
    var template: [UInt8] {
        guard algorithm.isRSA else { return TLV(0x86, publicKey.value).encoded }
        return TLV(0x81, publicKey.value).encoded + TLV(0x82, publicKey.exponent).encoded
    }

    /// ECDSA of a digest in DER, Ed25519 of a message, or the bare RSA operation.
    func operate(on input: [UInt8]) throws -> [UInt8] {
        try require(algorithm != .x25519, else: .incorrectData)
        return try algorithm == .ed25519 ? key.sign(message: input) : key.sign(digest: input)
    }

    func agree(with point: [UInt8]) throws -> [UInt8] {
        try key.agree(with: PublicKey(spki: RawPublicKey(algorithm, point: point).pem.bytes))
    }
}

/// Numbered things in a chip's memory, in an order that does not change.
extension [Int: [UInt8]] {
    init(objects memory: [JSON]) throws {
        self = try .init(
            memory.map { (try $0.integer("id", in: 0...0xFF_FFFF), try $0.bytes("value", count: 0...4096)) },
            uniquingKeysWith: { first, _ in first })
    }

    var memory: JSON {
        .array(sorted { $0.key < $1.key }.map { ["id": JSON($0.key), "value": JSON(bytes: $0.value)] })
    }
}
