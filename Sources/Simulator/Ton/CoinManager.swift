import Bytes
import JSON
import LibCrypto
import SmartCard

/// The vendor's closed application, which owns the seed and the PIN. Modelled on what its clients expect of it.
final class CoinManager {
    private static let factoryPIN = Array("5555".utf8)
    static let maxTries: UInt8 = 10
    private static let walletPath = [44, 396, 0, 0]

    let chipID: [UInt8]
    private let entropy: [UInt8]
    private(set) var seed: [UInt8]?
    private var seedsGenerated = 0
    private(set) var pin = factoryPIN
    private(set) var triesLeft = maxTries
    private var isVerified = false
    /// Deriving a key takes longer than signing with it.
    private var lastKey: (seed: [UInt8], index: Int32, key: Ed25519Key)?
    private var label = [UInt8](repeating: 0, count: 32)

    init(entropy: [UInt8]) throws(CryptoError) {
        self.entropy = entropy
        chipID = Array(try Hash.sha256.hmac(Array("chip id".utf8), key: entropy).prefix(16))
    }

    convenience init(memory: JSON) throws {
        try self.init(entropy: memory.bytes("entropy", count: 1...64))
        seed = try memory.bytesIfAny("seed", count: 64)
        seedsGenerated = try memory.integer("seedsGenerated", in: 0...1 << 40)
        pin = try memory.bytes("pin", count: 4)
        triesLeft = UInt8(try memory.integer("triesLeft", in: 0...Int(Self.maxTries)))
        label = try memory.bytes("label", count: 32)
    }

    var memory: JSON {
        [
            "entropy": JSON(bytes: entropy), "seed": seed.map(JSON.init(bytes:)),
            "seedsGenerated": JSON(seedsGenerated), "pin": JSON(bytes: pin), "triesLeft": JSON(Int(triesLeft)),
            "label": JSON(bytes: label),
        ]
    }

    var hasSeed: Bool { seed != nil }

    func generateSeed() throws(CryptoError) {
        seedsGenerated += 1
        seed = try Hash.sha512.hmac(Array("seed \(seedsGenerated)".utf8), key: entropy)
    }

    // MARK: Services to the wallet

    func verify(_ candidate: [UInt8]) -> Bool {
        isVerified = check(candidate)
        return isVerified
    }

    func forgetVerification() { isVerified = false }

    func publicKey(index: [UInt8]) throws -> [UInt8]? { try key(index: index)?.publicKey() }

    func sign(_ message: [UInt8], index: [UInt8]) throws -> [UInt8]? {
        isVerified ? try key(index: index)?.sign(message) : nil
    }

    private func key(index digits: [UInt8]) throws -> Ed25519Key? {
        guard let seed, digits.allSatisfy(\.isASCIIDigit), let index = Int32(String(decoding: digits, as: UTF8.self))
        else { return nil }
        if lastKey?.seed != seed || lastKey?.index != index {
            lastKey = (seed, index, try Ed25519Key(seed: seed, path: Self.walletPath + [Int(index)]))
        }
        return lastKey?.key
    }

    // MARK: Its own commands

    func process(_ command: APDU) throws -> [UInt8] {
        try require(command.cla == 0x80, else: .classNotSupported)
        try require(command.ins == 0xCB, else: .instructionNotSupported)
        // The outer tag looks like BER and is not: its second byte would announce a third.
        var reader = ByteReader(command.data)
        guard let direction = try? reader.integer(bytes: 2), let body = try? reader.lengthPrefixed(), reader.isAtEnd,
            body.count >= 2
        else { throw Failure(.incorrectData) }
        let item = Int(body[0]) << 8 | Int(body[1])
        let argument = Array(body.dropFirst(2))

        switch direction {
        case 0xDFFF where argument.isEmpty:
            return try read(item)
        case 0xDFFE:
            try write(item, argument)
            return []
        default:
            throw Failure(.incorrectData)
        }
    }

    private func read(_ item: Int) throws(Failure) -> [UInt8] {
        switch item {
        case 0x8101: chipID
        case 0x8102: [triesLeft]
        case 0x8103: [Self.maxTries]
        case 0x8104: label
        case 0x8105: [hasSeed ? 0x5A : 0xA5]
        case 0x8106: TLV(0x4F, TonChip.walletID).encoded
        case 0x8109: [0x10, 0x08]
        case 0x8146: [0x00, 0x01, 0x00, 0x00]
        default: throw Failure(.incorrectData)
        }
    }

    private func write(_ item: Int, _ argument: [UInt8]) throws {
        switch (item, argument.count) {
        case (0x8104, 33) where argument[0] == 32:
            label = Array(argument[1...])
        case (0x8205, 0):
            reset()
        case (0x8203, 6) where argument.starts(with: [5, 4]):
            try require(!hasSeed, else: 0x9B02)
            try demand(Array(argument[2...]))
            try generateSeed()
        case (0x8204, 11) where argument.starts(with: [10, 4]) && argument[6] == 4:
            try demand(Array(argument[2..<6]))
            pin = Array(argument[7...])
        default:
            throw Failure(.incorrectData)
        }
    }

    /// Losing the last try to one of these commands erases the seed; losing it to the wallet only locks the PIN.
    private func demand(_ candidate: [UInt8]) throws(Failure) {
        let isLastTry = triesLeft == 1
        if check(candidate) { return }
        if isLastTry { reset() }
        throw Failure(0x9B01)
    }

    private func check(_ candidate: [UInt8]) -> Bool {
        guard triesLeft > 0 else { return false }
        let matches = constantTimeEqual(candidate, pin)
        triesLeft = matches ? Self.maxTries : triesLeft - 1
        return matches
    }

    private func reset() {
        seed = nil
        pin = Self.factoryPIN
        triesLeft = Self.maxTries
        isVerified = false
    }
}

extension ByteReader {
    fileprivate mutating func lengthPrefixed() throws(MalformedBytes) -> [UInt8] { try bytes(Int(try byte())) }
}
