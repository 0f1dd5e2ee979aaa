import Bytes
import SmartCard

/// The NDEF application of a Type 4 tag, in the version and with the limits that its capability container states.
final class FileTag: TagBody {
    private enum Selection {
        case nothing, application, container, message
    }

    let container: [UInt8]
    /// The NDEF file.
    var bytes: [UInt8]
    private var selection = Selection.nothing
    private let access: (read: UInt8, write: UInt8)

    init?(container: [UInt8]) {
        guard container.count >= 15 else { return nil }
        let end = container[7] == 0x06 ? 15 : 13
        guard container.count >= end + 2 else { return nil }
        self.container = container
        bytes = [UInt8](repeating: 0, count: min(container[11..<end].reduce(0) { $0 << 8 | Int($1) }, 65_536))
        access = (container[end], container[end + 1])
    }

    func losePower() { selection = .nothing }

    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        switch command.ins {
        case 0xA4:
            selection = try selected(by: command)
            return ResponseAPDU()
        case 0xB0:
            try require(selection == .container || selection == .message, else: 0x6986)
            try require(selection == .container || access.read == 0, else: 0x6982)
            let file = selection == .container ? container : bytes
            let length = command.le ?? 0
            try require(length <= max(15, limit(at: 3)), else: .wrongLength)
            try require(command.address < file.count, else: 0x6B00)
            return ResponseAPDU(Array(file[command.address...].prefix(length)))
        case 0xD6:
            try require(selection == .message && access.write == 0, else: 0x6982)
            try require(command.data.count <= limit(at: 5), else: .wrongLength)
            try require(command.address + command.data.count <= bytes.count, else: 0x6B00)
            // The specification's order of writing rests on a length that cannot tear.
            bytes.overwrite(at: command.address, with: command.data, tearing: tearing && command.data.count > 4)
            return ResponseAPDU()
        default: throw Failure(.instructionNotSupported)
        }
    }

    private func selected(by command: APDU) throws -> Selection {
        let isFirstVersion = container[2] < 0x20
        if command.p1 == 0x04 {
            try require(command.data == Hex.literal("D27600008501") + [isFirstVersion ? 0 : 1], else: .fileNotFound)
            return .application
        }
        try require(selection != .nothing, else: .fileNotFound)
        try require(command.p2 == (isFirstVersion ? 0x00 : 0x0C), else: 0x6A86)
        if command.data == [0xE1, 0x03] { return .container }
        try require(command.data == Array(container[9...10]), else: .fileNotFound)
        return .message
    }

    private func limit(at offset: Int) -> Int { Int(container[offset]) << 8 | Int(container[offset + 1]) }
}
