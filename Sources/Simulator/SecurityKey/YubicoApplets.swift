import Bytes
import SmartCard

/// As much of Yubico's management application as lets ykman tell what the key has.
final class ManagementApplet: KeyApplet {
    let id = Hex.literal("A000000527471117")
    private let unit: KeyUnit

    init(_ unit: KeyUnit) { self.unit = unit }

    func select() -> [UInt8] {
        Array("Virtual mgr - FW version \(unit.firmware.map(String.init).joined(separator: "."))".utf8)
    }

    func process(_ command: APDU) throws -> Reply {
        try require(command.ins == 0x1D, else: .instructionNotSupported)
        let applications: [UInt8] = [0x00, 0x38]
        let facts = [
            TLV(0x01, applications), TLV(0x02, unit.serialNumber.bigEndianBytes(4)), TLV(0x03, applications),
            TLV(0x04, [1]), TLV(0x05, unit.firmware), TLV(0x0D, applications), TLV(0x0E, applications),
        ].flatMap(\.encoded)
        return .data([UInt8(facts.count)] + facts)
    }

    func deselect() {}
}

/// As much of Yubico's OTP application as tells the serial number, which Yubico's tools ask for there on older keys.
final class OTPApplet: KeyApplet {
    let id = Hex.literal("A000000527200101")
    private let unit: KeyUnit

    init(_ unit: KeyUnit) { self.unit = unit }

    /// The firmware, and that no slot is programmed.
    func select() -> [UInt8] { unit.firmware + [0, 0, 0] }

    func process(_ command: APDU) throws -> Reply {
        try require(command.ins == 0x01 && command.p1 == 0x10, else: .instructionNotSupported)
        return .data(unit.serialNumber.bigEndianBytes(4))
    }

    func deselect() {}
}
