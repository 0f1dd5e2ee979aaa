import Bytes
import JSON
import KeyModels
import LibCrypto
import SmartCard

/// The OATH application.
final class OATHApplet: KeyApplet {
    private struct Credential {
        var name: [UInt8]
        /// The kind and the hash, the number of digits, and the secret.
        let key: [UInt8]
        var needsTouch = false
        var counter = 0

        var isHOTP: Bool { key[0] & 0xF0 == 0x10 }
    }

    private var unknownName: StatusWord { unit.has(.oathSecretsApp) ? .fileNotFound : 0x6984 }

    let id = Hex.literal("A000000527210101")
    private let unit: KeyUnit
    private var salt: [UInt8]
    /// The hash, then the key. Empty without a password.
    private var accessKey: [UInt8] = []
    private var credentials: [Credential] = []
    /// What the host has yet to answer. Nil while the application is unlocked.
    private var challenge: [UInt8]?
    /// The entries that a CanoKey has yet to send. Nil if no listing is under way.
    private var pending: ArraySlice<[UInt8]>?

    init(_ unit: KeyUnit) throws {
        self.unit = unit
        salt = Array(try Hash.sha256.digest(unit.serialNumber.bigEndianBytes(4)).prefix(8))
    }

    init(_ unit: KeyUnit, memory: JSON) throws {
        self.unit = unit
        salt = try memory.bytes("salt", count: 8)
        accessKey = try memory.bytes("accessKey", count: 0...65)
        credentials = try memory.list("accounts").map {
            Credential(
                name: try $0.bytes("name", count: 1...64), key: try $0.bytes("key", count: 2...130),
                needsTouch: try $0.flag("touch"), counter: try $0.integer("counter", in: 0...1 << 40))
        }
    }

    var memory: JSON {
        let accounts: [JSON] = credentials.map {
            [
                "name": JSON(bytes: $0.name), "key": JSON(bytes: $0.key), "touch": .bool($0.needsTouch),
                "counter": JSON($0.counter),
            ]
        }
        return ["salt": JSON(bytes: salt), "accessKey": JSON(bytes: accessKey), "accounts": .array(accounts)]
    }

    /// Adds a TOTP account with SHA-1 and six digits.
    func install(name: String, secret: [UInt8]) {
        credentials.append(Credential(name: Array(name.utf8), key: [0x21, 6] + secret))
    }

    func select() throws -> [UInt8] {
        challenge = accessKey.isEmpty ? nil : try randomBytes(8)
        let lock = challenge.map { [TLV(0x74, $0), TLV(0x7B, [accessKey[0] & 0x0F])] } ?? []
        let versions: [KeyModel.Maker: [UInt8]] = [.nitrokey: [4, 13, 0], .canokey: [5, 5, 5]]
        let serialNumber = unit.has(.oathSecretsApp) ? [TLV(0x8F, unit.serialNumber.bigEndianBytes(4))] : []
        return ([TLV(0x79, versions[unit.model.maker] ?? unit.firmware), TLV(0x71, salt)] + lock + serialNumber)
            .flatMap(\.encoded)
    }

    /// Selecting it again locks it.
    func deselect() {}

    func process(_ command: APDU) throws -> Reply {
        try require(challenge == nil || [0xA3, 0x04].contains(command.ins), else: .securityStatusNotSatisfied)
        guard command.ins != 0x01 else { return try put(command.data) }
        guard command.ins != 0xA1 else { return .data(Array(list(withProperties: command.data == [1]).joined())) }
        let isLacking = command.ins == 0xA4 || (command.ins == 0xA2 && command.p2 == 0)
        try require(!isLacking || !unit.has(.oathSecretsApp), else: .instructionNotSupported)
        let parts = try TLV.list(command.data)
        switch command.ins {
        case 0xA2: return try calculate(parts, isTruncated: command.p2 == 1)
        case 0xA3: return .data(try unlock(parts))
        case 0xA4: return .data(Array(try calculateAll(command).joined()))
        case 0x02:
            let index = try index(in: parts)
            return change(needsTouch: unit.has(.oathTouchToWrite)) { $0.remove(at: index) }
        case 0x03: try setPassword(parts)
        case 0x04: try wipe(command)
        case 0x05 where unit.has(.oathRename): try rename(parts)
        default: throw Failure(.instructionNotSupported)
        }
        return .done
    }

    /// A CanoKey pages its lists by whole entries. Nil for any other key or command.
    func page(for command: APDU) throws -> ResponseAPDU? {
        let rest = pending.take()
        guard unit.has(.oathFullPageEndsList), challenge == nil else { return nil }
        var entries: ArraySlice<[UInt8]>
        switch (command.ins, command.p1) {
        case (0xA1, 0): entries = list(withProperties: false)[...]
        case (0xA4, 0): entries = try calculateAll(command)[...]
        case (0xA5, 0):
            guard let rest else { throw Failure(.conditionsOfUseNotSatisfied) }
            entries = rest
        default: return nil
        }
        let le = command.le ?? APDU.maxShortLe
        var page: [UInt8] = []
        while let entry = entries.first, page.count + entry.count <= le { page += entries.removeFirst() }
        if !entries.isEmpty || page.count == le { pending = entries }
        return ResponseAPDU(page, status: entries.isEmpty || page.count == le ? .success : 0x61FF)
    }

    private func list(withProperties: Bool) -> [[UInt8]] {
        let addsProperties = withProperties && unit.has(.oathSecretsApp)
        return credentials.map {
            TLV(0x72, [$0.key[0]] + $0.name + (addsProperties ? [$0.needsTouch ? 1 : 0] : [])).encoded
        }
    }

    private func change(needsTouch: Bool, _ change: @escaping (inout [Credential]) -> Void) -> Reply {
        .data(needsTouch: needsTouch, missed: .securityStatusNotSatisfied) { [self] in
            change(&credentials)
            return []
        }
    }

    /// As a YubiKey does, it replaces an account of the same name without a word.
    private func put(_ data: [UInt8]) throws -> Reply {
        var reader = ByteReader(data)
        var new = Credential(
            name: try TLV(from: &reader).expecting(0x71).value, key: try TLV(from: &reader).expecting(0x73).value)
        try require((1...64).contains(new.name.count) && (2...130).contains(new.key.count), else: .incorrectData)
        _ = try Self.hmac([], key: new.key, secretFrom: 2)
        while !reader.isAtEnd {
            // The properties have no length, and the counter has 04.
            let tag = try reader.byte()
            let second = try reader.byte()
            if tag == 0x78 {
                new.needsTouch = second & 0x02 != 0
            } else {
                new.counter = try reader.integer(bytes: Int(second))
            }
        }
        let others = credentials.filter {
            unit.has(.oathPutMatchesPrefix) ? !$0.name.starts(with: new.name) : $0.name != new.name
        }
        try require(
            others.count == credentials.count || unit.model.maker == .yubico,
            else: unit.has(.oathSecretsApp) ? .authenticationMethodBlocked : .conditionsOfUseNotSatisfied)
        try require(others.count < (unit.has(.piv25519) ? 64 : 32), else: .notEnoughMemory)
        return change(needsTouch: new.needsTouch && unit.has(.oathTouchToWrite)) { [new] in $0 = others + [new] }
    }

    private func rename(_ parts: [TLV]) throws {
        let names = parts.map(\.value)
        try require(names.count == 2 && (1...64).contains(names[1].count), else: .incorrectData)
        try require(!credentials.contains { $0.name == names[1] }, else: .conditionsOfUseNotSatisfied)
        credentials[try index(in: parts)].name = names[1]
    }

    private func calculate(_ parts: [TLV], isTruncated: Bool) throws -> Reply {
        let index = try index(in: parts)
        let credential = credentials[index]
        return try .data(needsTouch: credential.needsTouch, missed: .securityStatusNotSatisfied) { [self] in
            if credential.isHOTP { credentials[index].counter += 1 }
            let message = credential.isHOTP ? credential.counter.bigEndianBytes(8) : parts[tag: 0x74] ?? []
            return try code(of: credential, for: message, isTruncated: isTruncated).encoded
        }
    }

    private func calculateAll(_ command: APDU) throws -> [[UInt8]] {
        let message = try TLV.list(command.data)[tag: 0x74] ?? []
        let isTruncated = command.p2 == 1
        return try credentials.map { credential in
            let value =
                credential.isHOTP || credential.needsTouch
                ? TLV(credential.isHOTP ? 0x77 : 0x7C, [credential.key[1]])
                : try code(of: credential, for: message, isTruncated: isTruncated)
            return TLV(0x71, credential.name).encoded + value.encoded
        }
    }

    private func code(of credential: Credential, for message: [UInt8], isTruncated: Bool) throws -> TLV {
        let mac = try Self.hmac(message, key: credential.key, secretFrom: 2)
        guard isTruncated else { return TLV(0x75, [credential.key[1]] + mac) }
        let offset = Int(mac[mac.count - 1] & 0x0F)
        let number = mac[offset..<offset + 4].reduce(0) { $0 << 8 | Int($1) } & 0x7FFF_FFFF
        // The recorded key cuts the number to its digits itself, which the open applets leave to the host.
        let code = unit.model.maker != .yubico ? number : Int(String(number).suffix(Int(credential.key[1]))) ?? 0
        return TLV(0x76, [credential.key[1]] + code.bigEndianBytes(4))
    }

    private func unlock(_ parts: [TLV]) throws -> [UInt8] {
        guard let challenge else { throw Failure(unknownName) }
        try require(parts[tag: 0x75] == Self.hmac(challenge, key: accessKey), else: .incorrectData)
        self.challenge = nil
        return TLV(0x75, try Self.hmac(parts[tag: 0x74] ?? [], key: accessKey)).encoded
    }

    private func setPassword(_ parts: [TLV]) throws {
        guard let key = parts[tag: 0x73], key.count <= 65 else { throw Failure(.incorrectData) }
        try require(
            key.isEmpty || parts[tag: 0x75] == Self.hmac(parts[tag: 0x74] ?? [], key: key), else: unknownName)
        accessKey = key
    }

    private func wipe(_ command: APDU) throws {
        try require(command.address == 0xDEAD, else: .incorrectP1P2)
        salt = try randomBytes(8)
        accessKey = []
        credentials = []
        challenge = nil
    }

    private func index(in parts: [TLV]) throws -> Int {
        guard let index = credentials.firstIndex(where: { $0.name == parts[tag: 0x71] }) else {
            throw Failure(unknownName)
        }
        return index
    }

    /// The first byte of `key` names the hash.
    private static func hmac(_ message: [UInt8], key: [UInt8], secretFrom start: Int = 1) throws -> [UInt8] {
        let hashes: [UInt8: Hash] = [1: .sha1, 2: .sha256, 3: .sha512]
        guard let hash = hashes[key[0] & 0x0F] else { throw Failure(.incorrectData) }
        return try hash.hmac(message, key: Array(key.dropFirst(start)))
    }
}
