import Bytes
import JSON
import KeyModels
import LibCrypto
import SmartCard

/// The PIV application: its PINs and its data objects.
final class PIVApplet: KeyApplet {
    struct SlotKey {
        let key: CardKey
        let pinPolicy: UInt8
        let touchPolicy: UInt8
    }

    struct ManagementKey {
        var algorithm: UInt8
        var bytes: [UInt8]
        var needsTouch = false
    }

    /// What lasts until another application is selected.
    struct Session {
        var isVerified = false
        /// Whether the last command was the right PIN.
        var isJustVerified = false
        var isManaged = false
        /// What the host must send back to prove the management key.
        var expectedProof: TLV?
        var hasCachedTouch = false
    }

    static let factoryPIN = Array("123456".utf8) + [0xFF, 0xFF]
    static let factoryPUK = Array("12345678".utf8)
    static let factoryKey = Hex.literal("0102030405060708 0102030405060708 0102030405060708")
    private static let deviceCertificate = 0x5F_FF01
    private static let objectsBehindPIN = [0x5F_C103, 0x5F_C108, 0x5F_C109, 0x5F_C121]

    let id = Hex.literal("A000000308000010000100")
    let unit: KeyUnit
    private(set) var pin = CountedPIN(factoryPIN)
    private(set) var puk = CountedPIN(factoryPUK)
    var managementKey: ManagementKey
    var keys: [UInt8: SlotKey] = [:]
    var session = Session()
    private var objects: [Int: [UInt8]] = [:]

    init(_ unit: KeyUnit) throws {
        self.unit = unit
        managementKey = Self.factoryManagementKey(unit)
        let device = try Issuer.device
        // Older firmware's is not marked as an authority's.
        let marks = unit.has(.pivMetadata) ? [Issuer.authority(pathLength: 0)] : []
        let certificate = try Issuer.root.certify(
            device.key.publicKey, as: device.name, extensions: [Issuer.yubicoExtension(3, unit.firmware)] + marks)
        objects[Self.deviceCertificate] = TLV(0x70, certificate).encoded
    }

    init(_ unit: KeyUnit, memory: JSON) throws {
        self.unit = unit
        pin = try CountedPIN(memory: memory.member("pin"))
        puk = try CountedPIN(memory: memory.member("puk"))
        let management = try memory.member("managementKey")
        managementKey = ManagementKey(
            algorithm: UInt8(try management.integer("algorithm", in: 0...255)),
            bytes: try management.bytes("value", count: 16...32), needsTouch: try management.flag("touch"))
        objects = try .init(objects: memory.list("objects"))
        for stored in try memory.list("keys") {
            keys[UInt8(try stored.integer("slot", in: 0...255))] = SlotKey(
                key: try CardKey(memory: stored), pinPolicy: UInt8(try stored.integer("pinPolicy", in: 1...3)),
                touchPolicy: UInt8(try stored.integer("touchPolicy", in: 1...3)))
        }
    }

    var memory: JSON {
        let slots: [JSON] = keys.sorted { $0.key < $1.key }.map { slot, held in
            let place: JSONObject = [
                "slot": JSON(Int(slot)), "pinPolicy": JSON(Int(held.pinPolicy)),
                "touchPolicy": JSON(Int(held.touchPolicy)),
            ]
            return .object(place.merging(held.key.memory))
        }
        let management: JSON = [
            "algorithm": JSON(Int(managementKey.algorithm)), "value": JSON(bytes: managementKey.bytes),
            "touch": .bool(managementKey.needsTouch),
        ]
        return [
            "pin": pin.memory, "puk": puk.memory, "managementKey": management, "keys": .array(slots),
            "objects": objects.memory,
        ]
    }

    /// Fills slot 9A.
    func install(_ key: CardKey, certificate: [UInt8]) {
        keys[0x9A] = SlotKey(key: key, pinPolicy: 2, touchPolicy: 1)
        objects[0x5F_C105] = [TLV(0x70, certificate), TLV(0x71, [0]), TLV(0xFE, [])].flatMap(\.encoded)
    }

    func select() -> [UInt8] { Hex.literal("6111 4F06 000010000100 7907 4F05 A000000308") }
    func deselect() {
        let old = session
        session = Session()
        session.isVerified = old.isVerified && unit.has(.pivLoginOutlastsReset)
        session.isManaged = old.isManaged && unit.model.maker == .nitrokey
    }

    func process(_ command: APDU) throws -> Reply {
        let isJustVerified = session.isJustVerified
        session.isJustVerified = false
        switch command.ins {
        case 0x87 where command.p2 == 0x9B: return try authenticateManager(command)
        case 0x87: return try useKey(command, isJustVerified: isJustVerified)
        case 0x47: return .data(try generate(command))
        case 0xCB: return .data(try readObject(command))
        case 0xF7 where unit.has(.pivMetadata): return .data(try metadata(of: command.p2).flatMap(\.encoded))
        case 0xF8 where unit.has(.pivSerialNumber): return .data(unit.serialNumber.bigEndianBytes(4))
        case 0xF9 where unit.has(.pivAttestation): return .data(try attest(slot: command.p1))
        case 0xF7...0xF9 where unit.model.maker == .nitrokey: return .data(try answerAsNitrokey(command))
        case 0xFD: return .data(unit.firmware)
        case 0x20: try verify(command)
        case 0x24, 0x2C: try changePIN(command)
        case 0xDB: try writeObject(command)
        case 0xF6 where unit.has(.piv25519): try moveKey(command)
        case 0xFA: try setTries(command)
        case 0xFB: try wipe()
        case 0xFE: try importKey(command)
        case 0xFF: try setManagementKey(command)
        default: throw Failure(.instructionNotSupported)
        }
        return .done
    }

    /// It takes Yubico's commands, and has nothing to tell.
    private func answerAsNitrokey(_ command: APDU) throws -> [UInt8] {
        try require(command.ins != 0xF9, else: 0x6A81)
        if command.ins == 0xF8 { return Hex.literal("0052F743") }
        return command.p2 == 0x9E && keys[0x9E] != nil ? Hex.literal("02020100") : []
    }

    // MARK: PINs

    private func verify(_ command: APDU) throws {
        try require(command.p2 == 0x80, else: .referencedDataNotFound)
        guard command.p1 != 0xFF else {
            session.isVerified = false
            return
        }
        guard !command.data.isEmpty else {
            return try require(session.isVerified && !unit.has(.pivHidesLogin), else: Self.refusal(of: pin))
        }
        try require(command.data.count == 8, else: .incorrectData)
        session.isVerified = pin.accepts(command.data)
        session.isJustVerified = session.isVerified
        try require(session.isVerified, else: Self.refusal(of: pin))
    }

    /// CHANGE REFERENCE DATA, and RESET RETRY COUNTER, which sets the PIN by the PUK.
    private func changePIN(_ command: APDU) throws {
        try require(command.data.count == 16 && [0x80, 0x81].contains(command.p2), else: .incorrectData)
        let halves = command.data.pieces(of: 8)
        let isByPIN = command.ins == 0x24 && command.p2 == 0x80
        let isDigits = halves[1].allSatisfy { $0.isASCIIDigit || $0 == 0xFF }
        try require(command.p2 == 0x81 || isDigits || !unit.has(.pivDigitsOnly), else: .incorrectData)
        guard isByPIN ? pin.accepts(halves[0]) : puk.accepts(halves[0]) else {
            let hidesTries = command.ins == 0x24 && unit.has(.pivChangeHidesTries)
            throw Failure(hidesTries ? 0x6300 : Self.refusal(of: isByPIN ? pin : puk))
        }
        if isByPIN, unit.model.maker == .nitrokey { session.isVerified = true }
        if command.p2 == 0x80 { pin.replace(with: halves[1]) } else { puk.replace(with: halves[1]) }
    }

    private func setTries(_ command: APDU) throws {
        try require(session.isManaged && session.isVerified, else: .securityStatusNotSatisfied)
        try require(command.p1 > 0 && command.p2 > 0, else: .incorrectP1P2)
        pin = CountedPIN(Self.factoryPIN, tries: Int(command.p1))
        puk = CountedPIN(Self.factoryPUK, tries: Int(command.p2))
    }

    private func wipe() throws {
        try require(pin.triesLeft == 0 && puk.triesLeft == 0, else: .conditionsOfUseNotSatisfied)
        pin = CountedPIN(Self.factoryPIN)
        puk = CountedPIN(Self.factoryPUK)
        managementKey = Self.factoryManagementKey(unit)
        keys = [:]
        objects = objects.filter { $0.key == Self.deviceCertificate }
        session = Session()
    }

    private static func refusal(of pin: CountedPIN) -> StatusWord {
        pin.triesLeft == 0 ? .authenticationMethodBlocked : StatusWord(0x63, 0xC0 | UInt8(min(pin.triesLeft, 15)))
    }

    private static func factoryManagementKey(_ unit: KeyUnit) -> ManagementKey {
        ManagementKey(algorithm: unit.has(.piv25519) ? 0x0A : 0x03, bytes: factoryKey)
    }

    // MARK: Objects

    private func readObject(_ command: APDU) throws -> [UInt8] {
        let id = try Self.objectID(in: TLV.list(command.data))
        guard id != 0x7E else { return TLV(0x7E, containing: [TLV(0x4F, self.id), TLV(0x5F2F, [0x40, 0])]).encoded }
        guard let value = objects[id] else { throw Failure(.fileNotFound) }
        try require(session.isVerified || !Self.objectsBehindPIN.contains(id), else: .securityStatusNotSatisfied)
        return TLV(0x53, value).encoded
    }

    private func writeObject(_ command: APDU) throws {
        try require(session.isManaged, else: .securityStatusNotSatisfied)
        let parts = try TLV.list(command.data)
        guard let value = parts[tag: 0x53] else { throw Failure(.incorrectData) }
        try require(value.count <= 3063 && objects.count < 256, else: .notEnoughMemory)
        objects[try Self.objectID(in: parts)] = value.isEmpty ? nil : value
    }

    private static func objectID(in parts: [TLV]) throws -> Int {
        guard let id = parts[tag: 0x5C], (1...3).contains(id.count) else { throw Failure(.incorrectData) }
        return id.reduce(0) { $0 << 8 | Int($1) }
    }
}
