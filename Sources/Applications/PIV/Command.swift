import Bytes
import LibCrypto
import SmartCard

/// Every PIV command that cardpipe can send, besides SELECT and VERIFY with a PIN.
///
/// Clauses are those of SP 800-73-4, part 2.
enum Command {
    static let managementKeySlot: UInt8 = 0x9B

    // Yubico's extensions.
    static var version: CardCommand { CardCommand("GET_VERSION", ins: 0xFD) }
    static var serialNumber: CardCommand { CardCommand("GET_SERIAL", ins: 0xF8) }
    static func metadata(of reference: UInt8) -> CardCommand { CardCommand("GET_METADATA", ins: 0xF7, p2: reference) }
    /// SET MANAGEMENT KEY.
    static func setManagementKey(_ key: ManagementKey) -> CardCommand {
        let data = [key.algorithm] + TLV(Int(managementKeySlot), key.bytes).encoded
        return CardCommand(
            "SET_MANAGEMENT_KEY", ins: 0xFF, p1: 0xFF, p2: key.needsTouch ? 0xFE : 0xFF, data: data, le: nil,
            effect: .persistent)
    }
    static func attest(_ slot: Slot) -> CardCommand { CardCommand("ATTEST", ins: 0xF9, p1: slot.number) }

    /// VERIFY without data, which tells the retry counter and spends no try (3.2.1).
    static func pinState(of reference: UInt8) -> CardCommand {
        CardCommand("GET_PIN_STATE", ins: 0x20, p2: reference, le: nil)
    }

    /// CHANGE REFERENCE DATA (3.2.2), for the PIN or the PUK.
    static func change(reference: UInt8, from old: [UInt8], to new: [UInt8]) -> CardCommand {
        CardCommand("CHANGE_REFERENCE_DATA", ins: 0x24, p2: reference, data: old + new, le: nil, effect: .persistent)
    }

    /// RESET RETRY COUNTER (3.2.3). A wrong PUK spends one of the PUK's own tries.
    static func unblock(puk: [UInt8], newPIN: [UInt8]) -> CardCommand {
        CardCommand(
            "RESET_RETRY_COUNTER", ins: 0x2C, p2: PIVCard.applicationPIN, data: puk + newPIN, le: nil,
            effect: .persistent)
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

    /// PUT DATA (3.3.1). Empty content removes the object.
    static func write(_ content: [UInt8], toObject object: Int) -> CardCommand {
        let data = TLV(0x5C, object.shortestBytes).encoded + TLV(0x53, content).encoded
        return CardCommand("PUT_DATA", ins: 0xDB, p1: 0x3F, p2: 0xFF, data: data, le: nil, effect: .persistent)
    }
}
