import Bytes
import JSON
import KeyModels
import LibCrypto
import SmartCard

/// The OpenPGP application: its PINs and its data objects.
final class OpenPGPApplet: KeyApplet {
    private static let terminated: StatusWord = 0x6285
    private static let factoryPINs = [
        CountedPIN(Array("123456".utf8)), CountedPIN([], tries: 0), CountedPIN(Array("12345678".utf8)),
    ]
    /// Every object that can be written, as the factory leaves it.
    private static let factoryObjects: [Int: [UInt8]] = {
        var objects: [Int: [UInt8]] = [0x5F35: [0x39], 0xC4: [1], 0xF9: [0x81, 1, 0]]
        for tag in [0x5B, 0x5E, 0x5F2D, 0x5F50, 0x0101, 0x0102, 0x7F21] { objects[tag] = [] }
        for index in 0..<3 {
            objects[0xC1 + index] = Hex.literal("010800001100")
            objects[0xC7 + index] = Array(repeating: 0, count: 20)
            objects[0xCA + index] = Array(repeating: 0, count: 20)
            objects[0xCE + index] = [0, 0, 0, 0]
            objects[0xD6 + index] = [0, 0x20]
        }
        return objects
    }()

    let unit: KeyUnit
    var objects = factoryObjects
    /// To sign, to decrypt and to authenticate.
    var keys: [CardKey?] = [nil, nil, nil]
    var signatureCount = 0
    /// Of 81, 82 and 83.
    var verified: Set<UInt8> = []
    var hasCachedTouch = false
    /// The user's, the resetting code and the administrator's.
    private var pins = factoryPINs
    private var isTerminated = false

    init(_ unit: KeyUnit) { self.unit = unit }

    init(_ unit: KeyUnit, memory: JSON) throws {
        self.unit = unit
        objects.merge(try [Int: [UInt8]](objects: memory.list("objects"))) { _, stored in stored }
        keys = try memory.list("keys").map { $0 == .null ? nil : try CardKey(memory: $0) }
        pins = try memory.list("pins").map(CountedPIN.init(memory:))
        signatureCount = try memory.integer("signatures", in: 0...0xFF_FFFF)
        isTerminated = try memory.flag("terminated")
        guard keys.count == 3, pins.count == 3 else { throw MalformedBytes() }
    }

    var memory: JSON {
        [
            "objects": objects.filter { Self.factoryObjects[$0.key] != $0.value }.memory,
            "keys": .array(keys.map { $0.map { .object($0.memory) } ?? .null }), "pins": .array(pins.map(\.memory)),
            "signatures": JSON(signatureCount), "terminated": .bool(isTerminated),
        ]
    }

    /// Its serial number is in BCD.
    var id: [UInt8] {
        let serial = Hex.decode(String(String(100_000_000 + unit.serialNumber).dropFirst())) ?? []
        let version: [UInt8] = unit.has(.openPGPVersion3) ? [3, 4] : [2, unit.has(.openPGPButton) ? 1 : 0]
        let makers: [KeyModel.Maker: Int] = [.yubico: 0x0006, .nitrokey: 0x000F, .canokey: 0xF1D0]
        return Hex.literal("D27600012401") + version + makers[unit.model.maker, default: 0].bigEndianBytes(2) + serial
            + [0, 0]
    }

    func select() throws -> [UInt8] {
        try require(!isTerminated || unit.has(.openPGPSelectsWhenTerminated), else: Self.terminated)
        return []
    }

    func deselect() {
        verified = []
        hasCachedTouch = false
    }

    func process(_ command: APDU) throws -> Reply {
        try require(
            !isTerminated || command.ins == 0x44,
            else: unit.model.maker == .nitrokey ? .conditionsOfUseNotSatisfied : Self.terminated)
        switch command.ins {
        case 0xCA: return .data(try read(command.address))
        case 0x47: return .data(try generateOrRead(command))
        case 0x2A, 0x88: return try useKey(command)
        case 0x84: return .data(try randomBytes(command.le ?? 8))
        case 0xF1: return .data(unit.firmware)
        case 0x20: try verify(command)
        case 0x24: try changePIN(command)
        case 0x2C: try unblock(command)
        case 0xDA: try write(command.data, to: command.address)
        case 0xDB: try importKey(command)
        case 0xE6:
            try require(verified.contains(0x83) || pins[2].triesLeft == 0, else: .securityStatusNotSatisfied)
            isTerminated = true
        case 0x44: if isTerminated { wipe() }
        default: throw Failure(.instructionNotSupported)
        }
        return .done
    }

    private func wipe() {
        objects = Self.factoryObjects
        keys = [nil, nil, nil]
        pins = Self.factoryPINs
        signatureCount = 0
        isTerminated = false
    }

    // MARK: PINs

    private func verify(_ command: APDU) throws {
        try require((0x81...0x83).contains(command.p2), else: .incorrectP1P2)
        if command.p1 == 0xFF, unit.has(.openPGPLogout) {
            verified.remove(command.p2)
            return
        }
        let index = command.p2 == 0x83 ? 2 : 0
        try require(command.data.count >= (index == 2 ? 8 : 6), else: .incorrectData)
        verified.remove(command.p2)
        try check(command.data, against: index)
        verified.insert(command.p2)
    }

    private func changePIN(_ command: APDU) throws {
        try require([0x81, 0x83].contains(command.p2), else: .incorrectP1P2)
        let index = command.p2 == 0x83 ? 2 : 0
        try replacePIN(index, with: rest(of: command.data, after: index))
    }

    private func unblock(_ command: APDU) throws {
        try require(command.p1 == 0 || verified.contains(0x83), else: .securityStatusNotSatisfied)
        try replacePIN(0, with: command.p1 == 0 ? rest(of: command.data, after: 1) : command.data)
    }

    /// Two PINs come as one string, and only the stored one's length divides them.
    private func rest(of data: [UInt8], after index: Int) throws -> [UInt8] {
        let length = pins[index].value.count
        try check(Array(data.prefix(length)), against: index)
        return Array(data.dropFirst(length))
    }

    private func replacePIN(_ index: Int, with value: [UInt8]) throws {
        try require(((index == 0 ? 6 : 8)...127).contains(value.count), else: .incorrectData)
        pins[index] = CountedPIN(value)
    }

    private func check(_ attempt: [UInt8], against index: Int) throws {
        try require(pins[index].triesLeft > 0, else: .authenticationMethodBlocked)
        try require(pins[index].accepts(attempt), else: .securityStatusNotSatisfied)
    }

    // MARK: Objects

    private func read(_ tag: Int) throws -> [UInt8] {
        func wrap(_ tag: Int, _ children: [Int]) throws -> [UInt8] {
            TLV(tag, try children.flatMap { $0 == 0x73 ? try read($0) : TLV($0, try read($0)).encoded }).encoded
        }
        /// The fourth is that of the attestation key, which this one lacks.
        func joined(from first: Int, size: Int) -> [UInt8] {
            (0..<3).flatMap { objects[first + $0] ?? [] } + repeatElement(0, count: size)
        }
        switch tag {
        case 0x6E: return try wrap(tag, [0x4F, 0x5F52] + (unit.has(.openPGPButton) ? [0x7F74] : []) + [0x73])
        case 0x73:
            let ofVersion3 = unit.has(.openPGPVersion3) ? [0xDE, 0x7F66, 0xD6, 0xD7, 0xD8] : []
            return try wrap(tag, [0xC0, 0xC1, 0xC2, 0xC3, 0xC4, 0xC5, 0xC6, 0xCD] + ofVersion3)
        case 0x65: return try wrap(tag, [0x5B, 0x5F2D, 0x5F35])
        case 0x7A: return try wrap(tag, [0x93])
        case 0x4F: return id
        case 0x5F52: return Hex.literal(unit.has(.openPGPVersion3) ? "00730000E0059000" : "0073000080059000")
        case 0x7F74: return [0x81, 0x01, 0x20]
        case 0x7F66: return Hex.literal("02020BFE 02020BFE")
        case 0x93: return signatureCount.bigEndianBytes(3)
        case 0xC0: return Hex.literal("7D000BFE080000FF0000")
        case 0xC4: return [objects[0xC4]?.first ?? 0, 0x7F, 0x7F, 0x7F] + pins.map { UInt8($0.triesLeft) }
        case 0xC5: return joined(from: 0xC7, size: 20)
        case 0xC6: return joined(from: 0xCA, size: 20)
        case 0xCD: return joined(from: 0xCE, size: 4)
        case 0xDE:
            return keys.enumerated().flatMap { [UInt8($0 + 1), $1.map { $0.isImported ? 2 : 1 } ?? 0] } + [0x81, 0]
        case 0xFA: return TLV(tag, containing: Self.supportedAttributes).encoded
        default:
            guard let value = objects[tag] else { throw Failure(.referencedDataNotFound) }
            return value
        }
    }

    private func write(_ value: [UInt8], to tag: Int) throws {
        try require(verified.contains(0x83), else: .securityStatusNotSatisfied)
        guard tag != 0xD3 else {
            if value.isEmpty { pins[1] = Self.factoryPINs[1] } else { try replacePIN(1, with: value) }
            return
        }
        guard let old = objects[tag] else { throw Failure(.referencedDataNotFound) }
        switch tag {
        case 0xC1...0xC3:
            try require(Self.algorithm(ofAttributes: value) != nil, else: .incorrectData)
            if value != old { keys[tag - 0xC1] = nil }
        case 0xC7...0xD0: try require(value.count == old.count, else: .incorrectData)
        case 0xD6...0xD8:
            try require(value.count == 2 && value[0] <= 4, else: .incorrectData)
            try require(old.first != 2 && old.first != 4, else: .conditionsOfUseNotSatisfied)
        case 0xF9:
            // The PINs become the factory's, in whichever form the object now asks for.
            let parts = try TLV.list(value)
            try replacePIN(0, with: parts[tag: 0x87] ?? Self.factoryPINs[0].value)
            try replacePIN(2, with: parts[tag: 0x88] ?? Self.factoryPINs[2].value)
        default: try require(value.count <= 2048, else: .notEnoughMemory)
        }
        objects[tag] = value
    }
}
