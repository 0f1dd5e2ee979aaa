import Bytes
import LibCrypto
import SmartCard

/// Every PIV command that cardpipe can send, besides SELECT and VERIFY. Clauses are those of SP 800-73-4, part 2.
enum Command {
    static let managementKeySlot: UInt8 = 0x9B

    // Yubico's extensions.
    static var version: CardCommand { CardCommand("GET_VERSION", ins: 0xFD) }
    static var serialNumber: CardCommand { CardCommand("GET_SERIAL", ins: 0xF8) }
    static func metadata(of reference: UInt8) -> CardCommand { CardCommand("GET_METADATA", ins: 0xF7, p2: reference) }
    static func attest(_ slot: Slot) -> CardCommand { CardCommand("ATTEST", ins: 0xF9, p1: slot.number) }

    /// VERIFY without data, which tells the retry counter and spends no try (3.2.1).
    static func pinState(of reference: UInt8) -> CardCommand {
        CardCommand("GET_PIN_STATE", ins: 0x20, p2: reference, le: nil)
    }

    /// GET DATA (3.1.2).
    static func read(object: Int) -> CardCommand {
        CardCommand("GET_DATA", ins: 0xCB, p1: 0x3F, p2: 0xFF, data: TLV(0x5C, object.shortestBytes).encoded)
    }

    /// GENERAL AUTHENTICATE (3.2.4), with the parts of its dynamic authentication template.
    static func authenticate(algorithm: UInt8, key: UInt8, le: Int = APDU.maxShortLe, _ parts: TLV...)
        -> CardCommand
    {
        CardCommand(
            "GENERAL_AUTHENTICATE", ins: 0x87, p1: algorithm, p2: key, data: TLV(0x7C, containing: parts).encoded,
            le: le)
    }

    /// GENERATE ASYMMETRIC KEY PAIR (3.3.2).
    static func generate(_ order: KeyOrder) throws -> CardCommand {
        let parts = [
            TLV(0x80, [try order.algorithm.pivCode]), order.pinPolicy.map { TLV(0xAA, [$0.code]) },
            order.touchPolicy.map { TLV(0xAB, [$0.code]) },
        ]
        let data = TLV(0xAC, containing: parts.compactMap { $0 }).encoded
        var command = CardCommand("GENERATE_KEY", ins: 0x47, p2: order.slot.number, data: data, effect: .persistent)
        command.advice = "The slot may have a new key: piv.getInfo tells."
        // A YubiKey has taken 50 s for RSA-4096, and the search for primes has no bound.
        command.timeout = .seconds(300)
        return command
    }

    /// PUT DATA (3.3.1), for a certificate. Nil removes it.
    static func write(certificate: [UInt8]?, to slot: Slot) -> CardCommand {
        let object = TLV(0x53, containing: certificate.map { [TLV(0x70, $0), TLV(0x71, [0]), TLV(0xFE, [])] } ?? [])
        let data = TLV(0x5C, slot.certificateObject.shortestBytes).encoded + object.encoded
        return CardCommand("PUT_DATA", ins: 0xDB, p1: 0x3F, p2: 0xFF, data: data, le: nil, effect: .persistent)
    }
}
