import Bytes
import SmartCard

/// How a reader passes a frame on to a tag. No standard way is common, so it is tried only where it is known.
package enum RawFrames: Sendable {
    /// Inside the command InCommunicateThru of the reader's PN532.
    case throughPN532
    case direct

    package init?(reader: String, isVirtual: Bool) {
        switch ACSModel(readerName: reader) {
        case .acr122: self = .throughPN532
        case .acr1252, .acr1552, .acr1281: self = .direct
        case nil where isVirtual: self = .direct
        case nil: return nil
        }
    }
}

/// The commands with which a reader reaches a storage tag (PC/SC part 3).
///
/// A tag that has refused anything goes idle, and answers nothing until it is selected again. So each method here that
/// returns nil or false has reset it, and the tag has forgotten its password or key.
final class TagLink {
    static let adviceAfterWrite = "Read the tag to see what it holds, or call again."

    let connection: CardConnection
    let uid: [UInt8]
    let frames: RawFrames?
    /// Counts the resets, so that an authentication can tell whether it still holds.
    private(set) var activation = 0
    /// What to tell the user if the request ends after a write.
    var advice = TagLink.adviceAfterWrite

    init(_ connection: CardConnection, uid: [UInt8], frames: RawFrames?) {
        self.connection = connection
        self.uid = uid
        self.frames = frames
    }

    /// Read Binary (PC/SC part 3, 3.2.2.1.8). Readers return more than `length`, or less, as they see fit.
    func read(block: Int, length: Int) throws -> [UInt8]? {
        let answer = try connection.exchange(CardCommand("READ", Self.command(0xB0, block: block, le: length)))
        // 6282 says that the memory has ended before the length.
        return try orReset([.success, 0x6282].contains(answer.status) && answer.data.count >= 4 ? answer.data : nil)
    }

    /// Update Binary (PC/SC part 3, 3.2.2.1.9).
    func write(_ data: [UInt8], to block: Int) throws -> Bool {
        try send(
            CardCommand("WRITE", Self.command(0xD6, block: block, data: data), effect: .persistent, advice: advice))
    }

    func send(_ command: CardCommand) throws -> Bool {
        let answer = try connection.transmit(command)
        return try orReset(answer.status == .success ? answer : nil) != nil
    }

    /// The answer to a raw frame, if that has this length. Nil also where the reader passes none.
    func answer(to frame: [UInt8], named name: String, length: Int) throws -> [UInt8]? {
        guard let frames else { return nil }
        let wrapper: [UInt8] = frames == .throughPN532 ? [0xD4, 0x42] : []
        let success: [UInt8] = frames == .throughPN532 ? [0xD5, 0x43, 0x00] : []
        let command = APDU(cla: APDU.readerClass, ins: 0x00, data: wrapper + frame)
        let answer = try connection.exchange(CardCommand(name, command.encoded))
        let isWhole = answer.data.starts(with: success) && answer.data.count == success.count + length
        return try orReset(answer.status == .success && isWhole ? Array(answer.data.suffix(length)) : nil)
    }

    /// A reader that has lost a tag selects the next one in its field, so the UID is compared.
    func reset() throws {
        activation += 1
        try connection.reset()
        guard let found = try connection.readUID() else {
            throw Interruption.fault("The reader no longer tells the tag's UID.")
        }
        guard found == uid else { throw WrongCard.another }
    }

    private func orReset<Value>(_ value: Value?) throws -> Value? {
        if value == nil { try reset() }
        return value
    }

    private static func command(_ instruction: UInt8, block: Int, data: [UInt8] = [], le: Int? = nil) -> [UInt8] {
        let address = block.bigEndianBytes(2)
        return APDU(cla: APDU.readerClass, ins: instruction, p1: address[0], p2: address[1], data: data, le: le).encoded
    }
}
