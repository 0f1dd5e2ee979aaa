import Bytes
import SmartCard

/// A MIFARE Classic, after NXP's data sheet, behind a reader that does its cipher. It has no value blocks.
final class SectorTag: TagBody {
    /// Which keys may do a thing.
    private struct Keys: OptionSet {
        static let a = Keys(rawValue: 1)
        static let b = Keys(rawValue: 2)
        static let both = Keys(rawValue: 3)

        let rawValue: Int
    }

    /// Each is indexed by a block's three access bits, C1 C2 C3.
    private static let readsData: [Keys] = [.both, .both, .both, .b, .both, .b, .both, []]
    private static let writesData: [Keys] = [.both, [], [], .b, .b, [], .b, []]
    private static let writesKeys: [Keys] = [.a, .a, [], .b, .b, [], [], []]
    private static let writesAccess: [Keys] = [[], .a, [], .b, [], .b, [], []]

    private(set) var bytes: [UInt8]
    /// The reader's volatile keys, by slot.
    private var slots: [UInt8: [UInt8]] = [:]
    private var session: (trailer: Int, key: Keys)?
    private var isIdle = false

    init(bytes: [UInt8]) {
        self.bytes = bytes
    }

    static func factoryBytes(uid: [UInt8], sectors: Int) -> [UInt8] {
        let trailer = Hex.literal("FFFFFFFFFFFF FF078069 FFFFFFFFFFFF")
        var bytes = (0..<sectors).flatMap { [UInt8](repeating: 0, count: $0 < 32 ? 48 : 240) + trailer }
        bytes.overwrite(at: 0, with: uid + [uid.reduce(0, ^), 0x08, 0x04, 0x00])
        return bytes
    }

    func losePower() {
        session = nil
        isIdle = false
    }

    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        if command.ins == 0x82 {
            try require(command.p1 == 0 && command.data.count == 6, else: VirtualTag.failure)
            slots[command.p2] = command.data
            return ResponseAPDU()
        }
        guard !isIdle, let reply = answer(command, tearing: tearing) else {
            session = nil
            isIdle = true
            return ResponseAPDU(status: VirtualTag.failure)
        }
        return ResponseAPDU(reply)
    }

    private func answer(_ command: APDU, tearing: Bool) -> [UInt8]? {
        let data = command.data
        if command.ins == 0x86, data.count == 5, [0x60, 0x61].contains(data[3]) {
            return authenticate(block: Int(data[1]) << 8 | Int(data[2]), as: data[3] == 0x60 ? .a : .b, slots[data[4]])
        }
        let block = command.address
        guard let (trailer, key) = session, trailer == Self.trailer(of: block), let own = access(of: trailer),
            let bits = access(of: block)
        else { return nil }
        // Where key B can be read it is mere data, and opens nothing.
        let showsKeyB = own <= 2
        guard key == .a || !showsKeyB else { return nil }
        switch (command.ins, block == trailer) {
        case (0xB0, false) where Self.readsData[bits].contains(key): return content(of: block)
        case (0xB0, true):
            return content(of: block).enumerated().map { $0 < 6 || ($0 >= 10 && !showsKeyB) ? 0 : $1 }
        case (0xD6, false) where data.count == 16 && block != 0 && Self.writesData[bits].contains(key):
            bytes.overwrite(at: 16 * block, with: data, tearing: tearing)
            return []
        case (0xD6, true) where data.count == 16 && Self.writesKeys[own].union(Self.writesAccess[own]).contains(key):
            let merged = zip(content(of: block), data).enumerated().map { index, byte in
                ((6..<10).contains(index) ? Self.writesAccess : Self.writesKeys)[own].contains(key) ? byte.1 : byte.0
            }
            bytes.overwrite(at: 16 * block, with: merged, tearing: tearing)
            return []
        default: return nil
        }
    }

    private func authenticate(block: Int, as key: Keys, _ offered: [UInt8]?) -> [UInt8]? {
        guard 16 * block < bytes.count else { return nil }
        let trailer = content(of: Self.trailer(of: block))
        guard offered == Array(key == .a ? trailer.prefix(6) : trailer.suffix(6)) else { return nil }
        session = (Self.trailer(of: block), key)
        return []
    }

    private static func trailer(of block: Int) -> Int { block | (block < 128 ? 3 : 15) }

    private func content(of block: Int) -> [UInt8] { Array(bytes[16 * block..<16 * block + 16]) }

    /// Nil if the sector's bits and their inverses disagree, which has killed it.
    private func access(of block: Int) -> Int? {
        let nibbles = content(of: Self.trailer(of: block))[6...8].flatMap { [Int($0 >> 4), Int($0 & 0x0F)] }
        let plain = [nibbles[2], nibbles[5], nibbles[4]]
        guard plain == [nibbles[1], nibbles[0], nibbles[3]].map({ $0 ^ 0x0F }) else { return nil }
        let bit = block < 128 ? block % 4 : block % 16 / 5
        return plain.reduce(0) { $0 << 1 | $1 >> bit & 1 }
    }
}
