import Bytes
import LibCrypto
import Simulator
import SmartCard
import TonCard

/// A card whose answers the input dictates. Most get the length that was asked for, so that runs go deep.
private func dictatedCard(_ bytes: [UInt8]) -> FuzzTransport {
    var input = ByteReader(bytes)
    return FuzzTransport { command in
        let wanted = (try? APDU(parsing: command))?.le ?? 0
        switch try input.byte() {
        case 0: throw MalformedBytes()
        case 1...31: return try input.bytes(Int(input.byte()))
        case 32...63: return try input.bytes(2)
        case 64...127: return ResponseAPDU(try input.bytes(wanted)).encoded
        default: return ResponseAPDU(Array(repeating: try input.byte(), count: wanted)).encoded
        }
    }
}

private let activationData = ActivationData.sample

@Sendable func fuzzCardResponses(_ bytes: [UInt8]) {
    let id = [UInt8](repeating: 1, count: 32)
    let password = ActivationPassword(activationData.password, initialVector: activationData.initialVector)
    let operations: [(TonCard) throws -> Any] = [
        { try $0.activate(password, commonSecret: activationData.commonSecret, pin: .factory) },
        { try $0.generateSeedAndReadHashes() }, { try $0.sign(id, index: 1, pin: .factory) },
        { try $0.publicKey(index: nil) },
        { try $0.changePIN(from: .factory, to: .factory) }, { try $0.pinTriesLeft() }, { try $0.hasSeed() },
        { try $0.addKey(id) }, { try $0.changeKey(id, to: id) }, { try $0.deleteKey(id) }, { try $0.key(id) },
        { try $0.keyEntries() }, { try $0.keychainUsage() }, { try $0.addRecoveryData(id) }, { try $0.recoveryData() },
    ]
    let keys = MemoryKeyStore()
    guard let choice = bytes.first, let serial = SerialNumber(String(repeating: "1", count: 24)) else { return }
    try? keys.add(MACKey(bytes: id), for: serial)
    try? dictatedCard(Array(bytes.dropFirst())).run { connection in
        let card = TonCard(on: connection, keys: keys)
        for _ in 0..<2 { _ = try? operations[Int(choice) % operations.count](card) }
    }
}

/// Commands to the virtual card, most of them with a good MAC, some of them torn.
@Sendable func fuzzCardCommands(_ bytes: [UInt8]) {
    guard let card = try? TonFactory.sampleCard(.active),
        let key = try? MACKey(password: activationData.password, commonSecret: activationData.commonSecret).bytes
    else { preconditionFailure("the sample card cannot be made") }
    _ = card.answer(Hex.literal("00A404000C313132323333343435353636"))
    var input = ByteReader(bytes)
    var upload: [UInt8] = []
    while let header = try? input.bytes(5), var payload = try? input.bytes(Int(header[4]) % 64) {
        let flags = header[0]
        guard flags < 0xE0 else {
            precondition(card.answer(payload).count >= 2)
            continue
        }
        if header[1] == 0xB4 || header[1] == 0xB6 {
            if header[2] == 0 { upload = [] }
            upload += header[2] == 2 ? [] : payload
            payload =
                header[2] == 2 ? (try? Hash.sha256.hmac(upload, key: key)) ?? [] : [UInt8(payload.count)] + payload
        }
        if flags < 0xC0 {
            payload += card.answer(Hex.literal("B0BD000020")).dropLast(2)
            payload += (try? Hash.sha256.hmac(payload, key: key)) ?? []
        }
        let apdu = APDU(cla: 0xB0, ins: header[1], p1: header[2], data: payload, le: Int(header[3]))
        precondition(card.answer(apdu.encoded, tearing: flags < 0x10).count >= 2)
    }
}
