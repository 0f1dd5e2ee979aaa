import Bytes
import SmartCard

/// A card with the NDEF application: a DESFire, an NTAG 424 DNA, a YubiKey or a phone.
///
/// Its memory is the NDEF file, in blocks of one byte. No other file is ever written.
final class Type4Tag: Tag {
    /// What the capability container says of the NDEF file.
    private struct File {
        let id: [UInt8]
        let size: Int
        /// Of the number with which it begins, the length of the message.
        let lengthSize: Int
        let maxLe: Int
        let maxLc: Int
        let isReadable: Bool
        let isWritable: Bool

        var capacity: Int { size - lengthSize }
    }

    private static let containerID: [UInt8] = [0xE1, 0x03]
    /// An NDEF file with one of these ids could be the container itself, which locks for good.
    private static let reservedIDs = ["0000", "E102", "E103", "3F00", "3FFF", "FFFF"]
    /// As far as READ BINARY's offset reaches.
    private static let maxBytes = 0x8000
    /// A DESFire's, with the historical bytes alone or the whole ATS.
    private static let desfireATRs = ["3B8180018080", "3B86800106757781028000"]

    let type = TagType.type4
    let chipName: String?
    private let connection: CardConnection
    /// Nil for a DESFire without the application.
    private var file: File?

    var isFormatted: Bool { file != nil }

    init(on connection: CardConnection) throws {
        self.connection = connection
        chipName = Self.desfireATRs.contains(connection.atr.bytes.hex) ? "DESFire" : nil
        guard let selection = try Self.selectApplication(on: connection) else {
            guard chipName != nil else { throw WrongCard.foreign(expected: TagSession.name, status: .fileNotFound) }
            return
        }
        let file = try readContainer(selectingWith: selection)
        try send("SELECT", APDU(cla: 0x00, ins: 0xA4, p2: selection, data: file.id))
        self.file = file
    }

    /// Returns the P2 with which this version of the application selects a file; nil if there is none.
    private static func selectApplication(on connection: CardConnection) throws -> UInt8? {
        var current = APDU.select(Hex.literal("D2760000850101"))
        current.le = APDU.maxShortLe
        let status = try connection.exchange(CardCommand("SELECT", current.encoded)).status
        if status == .success { return 0x0C }
        let first = APDU.select(Hex.literal("D2760000850100"))
        return try connection.exchange(CardCommand("SELECT", first.encoded)).status == .success ? 0x00 : nil
    }

    func read() throws -> TagContents {
        guard let file else { return .unformatted }
        return TagContents(capacity: file.capacity, isWritable: file.isWritable, message: try message(in: file))
    }

    func write(_ job: MessageWrite) throws {
        let file = try writableFile()
        try job.admit(capacity: file.capacity) { try message(in: file) }
        let length = job.message.count.bigEndianBytes(file.lengthSize)
        let zero = 0.bigEndianBytes(file.lengthSize)
        let present = try read(0..<file.lengthSize + job.message.count, in: file)
        guard present != length + job.message else { return }
        // What was read before a removal still counts only if the tag is as this write left it: empty.
        if job.replacedBytes == nil || !present.starts(with: zero) {
            job.replacedBytes = present
            job.touchedOffsets = []
        }
        do {
            if !present.starts(with: zero) { try write(zero, at: 0, in: file) }
            try write(
                job.message, at: file.lengthSize, in: file, over: Array(present.dropFirst(file.lengthSize)), for: job)
            try write(length, at: 0, in: file, over: zero)
        } catch let refusal as CardError {
            try? restore(job, in: file)
            throw refusal
        }
    }

    /// Puts back only the pieces that were accepted, since one that was refused would be refused again.
    ///
    /// It reads nothing back: an NTAG 424 DNA that mirrors its counter into the file never shows what was written.
    private func restore(_ job: MessageWrite, in file: File) throws {
        guard let old = job.replacedBytes else { return }
        try update(0.bigEndianBytes(file.lengthSize), at: 0)
        for offset in job.touchedOffsets.sorted() { try update(Array(old[offset...].prefix(file.maxLc)), at: offset) }
        try update(Array(old.prefix(file.lengthSize)), at: 0)
    }

    func readMemory(_ blocks: Range<Int>) throws -> [UInt8] {
        guard let file else { throw Self.unformatted }
        guard blocks.upperBound <= file.size else { throw CardError.beyondEnd(blockCount: file.size) }
        return try read(blocks, in: file)
    }

    func writeMemory(_ data: [UInt8], at block: Int, mayBePermanent: Bool) throws {
        let file = try writableFile()
        guard block + data.count <= file.size else { throw CardError.beyondEnd(blockCount: file.size) }
        try write(data, at: block, in: file)
    }

    private static let unformatted = CardError(
        .wrongState(.unformatted), "This DESFire has no NDEF application, and making one is not supported.")

    private func writableFile() throws -> File {
        guard let file else { throw Self.unformatted }
        guard file.isWritable else { throw CardError.readOnly }
        return file
    }

    /// Some cards, the TON card too, accept any SELECT. They show themselves by having no container to read.
    private func readContainer(selectingWith p2: UInt8) throws -> File {
        let shortest = 15
        var bytes: [UInt8]
        do {
            try send("SELECT", APDU(cla: 0x00, ins: 0xA4, p2: p2, data: Self.containerID))
            bytes = try send("READ_BINARY", APDU(cla: 0x00, ins: 0xB0, le: shortest))
        } catch let refusal as CardError {
            guard let status = refusal.status, status.isUnknownCommand || status == .fileNotFound else { throw refusal }
            throw WrongCard.foreign(expected: TagSession.name, status: status)
        }
        guard !bytes.isEmpty else { throw WrongCard.foreign(expected: TagSession.name, status: .success) }
        bytes = try bytes.prefix(shortest) + read(min(bytes.count, shortest)..<shortest, inPiecesOf: shortest)
        // From version 3 on, the file's TLV may be of type 06, with four bytes for a size.
        let lengthSize = bytes[7] == 0x06 ? 4 : 2
        if lengthSize == 4 { bytes += try read(shortest..<shortest + 2, inPiecesOf: shortest) }
        var reader = ByteReader(Array(bytes.dropFirst(3)))
        let maxLe = try reader.integer(bytes: 2)
        let maxLc = try reader.integer(bytes: 2)
        let header = try reader.bytes(2)
        let id = try reader.bytes(2)
        let size = try reader.integer(bytes: lengthSize)
        let access = try reader.bytes(2)
        guard (1...3).contains(bytes[2] >> 4), header == [0x04, 0x06] || header == [0x06, 0x08], maxLe > 0,
            size > lengthSize, !Self.reservedIDs.contains(id.hex)
        else { throw CardError(.corrupt, "The tag's capability container is damaged, or of an unknown version.") }
        // A length that took two commands to write could be torn.
        return File(
            id: id, size: min(size, Self.maxBytes), lengthSize: lengthSize, maxLe: min(maxLe, 255),
            maxLc: min(maxLc, 255), isReadable: access[0] == 0,
            isWritable: access == [0, 0] && maxLc >= lengthSize)
    }

    private func message(in file: File) throws -> [UInt8] {
        let length = try read(0..<file.lengthSize, in: file).reduce(0) { $0 << 8 | Int($1) }
        if length > file.capacity, file.size == Self.maxBytes {
            throw CardError(
                .unavailable, "The message has \(length) bytes, and reading more than 32 KiB is not supported.")
        }
        guard length <= file.capacity else {
            throw CardError(
                .corrupt, "The tag says that its message has \(length) bytes, and its limit is \(file.capacity).")
        }
        return try read(file.lengthSize..<file.lengthSize + length, in: file)
    }

    private func read(_ range: Range<Int>, in file: File) throws -> [UInt8] {
        guard file.isReadable else {
            throw CardError(.wrongState(.protected), "The tag shows its message only to its owner's keys.")
        }
        return try read(range, inPiecesOf: file.maxLe)
    }

    private func read(_ range: Range<Int>, inPiecesOf size: Int) throws -> [UInt8] {
        var bytes: [UInt8] = []
        while bytes.count < range.count {
            let offset = (range.lowerBound + bytes.count).bigEndianBytes(2)
            let wanted = min(size, range.count - bytes.count)
            let piece = try send("READ_BINARY", APDU(cla: 0x00, ins: 0xB0, p1: offset[0], p2: offset[1], le: wanted))
            guard !piece.isEmpty else { throw CardError(.corrupt, "A file of the tag is shorter than it says.") }
            bytes += piece.prefix(wanted)
        }
        return bytes
    }

    /// Skips the pieces that are `present` already, and reads the others back.
    private func write(
        _ data: [UInt8], at start: Int, in file: File, over present: [UInt8] = [], for job: MessageWrite? = nil
    ) throws {
        let old = present.pieces(of: file.maxLc)
        let changed = data.pieces(of: file.maxLc).enumerated().filter { $0 >= old.count || old[$0] != $1 }
        for (index, piece) in changed {
            let first = start + index * file.maxLc
            let isUntouched = job?.touchedOffsets.insert(first).inserted == true
            do { try update(piece, at: first) } catch let refusal as CardError {
                if isUntouched { job?.touchedOffsets.remove(first) }
                throw refusal
            }
            guard try read(first..<first + piece.count, in: file) == piece else {
                throw CardError(.declined, "Byte \(first) and those after it do not read back as they were written.")
            }
        }
    }

    private func update(_ piece: [UInt8], at first: Int) throws {
        let offset = first.bigEndianBytes(2)
        let command = APDU(cla: 0x00, ins: 0xD6, p1: offset[0], p2: offset[1], data: piece)
        try send("UPDATE_BINARY", command, effect: .persistent)
    }

    @discardableResult
    private func send(_ name: String, _ apdu: APDU, effect: CardCommand.Effect = .none) throws -> [UInt8] {
        let advice = effect == .persistent ? TagLink.adviceAfterWrite : nil
        let answer = try connection.exchange(CardCommand(name, apdu.encoded, effect: effect, advice: advice))
        guard answer.status == .success else {
            throw CardError(.declined, "The tag refused \(name) with \(answer.status).", status: answer.status)
        }
        return answer.data
    }
}
