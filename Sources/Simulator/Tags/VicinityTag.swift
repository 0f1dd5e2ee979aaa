import Bytes
import SmartCard

/// An ISO 15693 tag with blocks of four bytes, as large as its dump.
final class VicinityTag: TagBody {
    /// An ICODE SLIX2, formatted and empty.
    static let factoryBytes = Hex.literal("E1402701 0300FE").filled(to: 316, with: 0)

    private(set) var bytes: [UInt8]

    init(bytes: [UInt8]) {
        self.bytes = bytes.filled(to: (bytes.count + 3) / 4 * 4, with: 0)
    }

    func losePower() {}

    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        let start = 4 * command.address
        let length = command.ins == 0xB0 ? command.le ?? 4 : 4
        try require(length.isMultiple(of: 4) && start + length <= bytes.count, else: VirtualTag.failure)
        if command.ins == 0xB0 { return ResponseAPDU(Array(bytes[start..<start + length])) }
        try require(command.ins == 0xD6 && command.data.count == 4, else: VirtualTag.failure)
        bytes.overwrite(at: start, with: command.data, tearing: tearing)
        return ResponseAPDU()
    }
}
