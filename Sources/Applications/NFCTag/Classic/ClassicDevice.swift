import Bytes
import SmartCard

/// The blocks of a MIFARE Classic, and the keys that open them. It tries the public keys and the request's, and no others.
final class ClassicDevice: BlockDevice {
    private struct Key: Hashable {
        static let directory = Key(Hex.literal("A0A1A2A3A4A5"), .a)
        static let ndef = Key(Hex.literal("D3F7D3F7D3F7"), .a)
        static let factory = Key(Hex.literal("FFFFFFFFFFFF"), .a)

        enum Role: UInt8 {
            case a = 0x60
            case b = 0x61
        }

        let bytes: [UInt8]
        let role: Role

        init(_ bytes: [UInt8], _ role: Role) {
            self.bytes = bytes
            self.role = role
        }
    }

    let blockSize = 16
    let givenKeys: [[UInt8]]
    private let link: TagLink
    private var open: (sector: Sector, activation: Int)?
    private var loaded: (key: Key, slot: UInt8, activation: Int)?
    /// Sectors tend to share their keys, and each miss costs a reset.
    private var lastGood: Key?

    init(on link: TagLink, keys: [[UInt8]]) {
        self.link = link
        givenKeys = keys
    }

    func fetch(_ first: Int, through last: Int) throws -> [UInt8]? {
        try withKey(for: first) { try link.read(block: first, length: blockSize).map { Array($0.prefix(blockSize)) } }
    }

    func store(_ data: [UInt8], in block: Int) throws -> Bool {
        try withKey(for: block) { try link.write(data, to: block) ? true : nil } ?? false
    }

    func explainRefusal(to action: String, block: Int) -> CardError {
        CardError(
            .wrongSecret(param: "keys"), "No key at hand may \(action) block \(block). Pass that of its sector in keys."
        )
    }

    /// Runs `command` under one key after another, until the tag takes it.
    private func withKey<Value>(for block: Int, _ command: () throws -> Value?) throws -> Value? {
        let sector = Sector(containing: block)
        if let open, open == (sector, link.activation), let value = try command() { return value }
        let usual: Key = sector.holdsDirectory ? .directory : .ndef
        var keys = [lastGood, usual].compactMap { $0 } + givenKeys.map { Key($0, .a) } + [.factory]
        keys += givenKeys.map { Key($0, .b) }
        var tried: Set<Key> = []
        for key in keys where tried.insert(key).inserted {
            guard try authenticate(with: key, for: sector), let value = try command() else { continue }
            if key != .directory && key != .ndef { lastGood = key }
            return value
        }
        return nil
    }

    /// General Authenticate (PC/SC part 3, 3.2.2.1.6).
    private func authenticate(with key: Key, for sector: Sector) throws -> Bool {
        let data = [0x01] + sector.firstBlock.bigEndianBytes(2) + [key.role.rawValue, try load(key)]
        guard try link.send(CardCommand("AUTHENTICATE", APDU(cla: APDU.readerClass, ins: 0x86, data: data).encoded))
        else { return false }
        open = (sector, link.activation)
        if givenKeys.contains(key.bytes) { link.connection.insertion.logins.note("sector key", endedBy: nil) }
        return true
    }

    /// Load Keys (PC/SC part 3, 3.2.2.1.4). Returns the reader's key number. Only its volatile memory is used, since a
    /// key in its non-volatile memory would stay for the next program.
    private func load(_ key: Key) throws -> UInt8 {
        if let loaded, loaded.key == key, loaded.activation == link.activation { return loaded.slot }
        // Identiv's readers want the key numbers 60 and 61, for key A and key B.
        let slots = loaded?.slot ?? 0 == 0 ? [0, key.role.rawValue] : [key.role.rawValue]
        for slot in slots {
            let command = APDU(cla: APDU.readerClass, ins: 0x82, p2: slot, data: key.bytes)
            guard try link.connection.transmit(CardCommand("LOAD_KEY", command.encoded)).status == .success else {
                continue
            }
            loaded = (key, slot, link.activation)
            return slot
        }
        // If the reader has refused because the tag is leaving, this says so.
        try link.reset()
        throw CardError(.unavailable, "This reader takes no MIFARE key without storing it for good, so none was sent.")
    }
}
