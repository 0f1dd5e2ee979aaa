import Bytes
import SmartCard

/// Reads the files of the LDS with READ BINARY (Doc 9303-10, 3.6), in as few commands as a chip allows.
///
/// It learns from the chip's refusals, and keeps what it has read when a secure channel breaks.
struct FileReader {
    /// The chip has no such file, or keeps it from us.
    struct Unavailable: Error {}

    /// One READ BINARY.
    private struct Read {
        let file: LDSFile
        let offset: Int
        let count: Int
        let knowsFileSize: Bool
        /// Naming the file by its short EF identifier (SFI) spares the SELECT.
        let usesShortID: Bool
    }

    /// The beginnings of files, and whole ones.
    private(set) var files: LDSFiles = [:]
    var readLength = ReadLength()
    /// Nil until the chip has shown whether it accepts an SFI.
    private var takesShortIDs: Bool?
    private var selected: LDSFile?

    init(takesShortIDs: Bool? = nil) { self.takesShortIDs = takesShortIDs }

    /// Nil until its header has been read.
    func size(of file: LDSFile) throws(CardError) -> Int? {
        let start = Array(files[file]?.prefix(9) ?? [])
        var reader = ByteReader(start)
        guard let header = try? TLV.header(from: &reader) else {
            if start.count == 9 { throw .damaged(file.name) }
            return nil
        }
        guard let length = header.length, length <= LDSFile.sizeLimit else { throw .damaged(file.name) }
        return start.count - reader.remaining + length
    }

    func isComplete(_ file: LDSFile) throws -> Bool {
        try size(of: file).map { $0 == files[file]?.count } ?? false
    }

    mutating func forget(_ file: LDSFile) { files[file] = nil }
    mutating func restoreFiles(from earlier: FileReader) { files = earlier.files }
    mutating func forgetSelection() { selected = nil }

    /// For the files in the MF, which a chip is free not to have.
    mutating func readIfPossible(_ file: LDSFile, on channel: any CardChannel, cipher: Cipher?) throws -> [UInt8]? {
        do {
            while try !isComplete(file) { try advance(file, on: channel, cipher: cipher) }
            return files[file]
        } catch {
            guard error is Unavailable || error is CardError else { throw error }
            forget(file)
            return nil
        }
    }

    /// Reads one more piece of the file. After a refusal it only changes how the next call will ask.
    mutating func advance(_ file: LDSFile, on channel: any CardChannel, cipher: Cipher?) throws {
        let offset = files[file]?.count ?? 0
        let fileSize = try size(of: file)
        let read = Read(
            file: file, offset: offset, count: readLength.next(at: offset, fileSize: fileSize, under: cipher),
            knowsFileSize: fileSize != nil, usesShortID: selected != file && offset == 0 && takesShortIDs != false)
        if selected != file, !read.usesShortID { try select(file, on: channel) }

        let response: ResponseAPDU
        do {
            response = try send(read, largest: readLength.largest(under: cipher), on: channel)
        } catch {
            learn(from: error, of: read)
            throw error
        }
        if !response.data.isEmpty, response.status == .success || response.status == .endOfFile {
            try take(response.data, of: read)
        } else {
            try adapt(to: response.status, of: read, on: channel)
        }
    }

    private mutating func take(_ data: [UInt8], of read: Read) throws {
        guard data.count <= read.count else { throw CardError.badAnswer(to: "READ_BINARY") }
        if read.usesShortID {
            takesShortIDs = true
            selected = read.file
        }
        readLength.noteGiven(data.count)
        files[read.file, default: []] += data
        // A file is often larger than the object in it.
        if let size = try size(of: read.file) { files[read.file]?.removeLast(max(0, read.offset + data.count - size)) }
    }

    /// Finds another way to ask after a read that brought nothing, or throws if there is none.
    private mutating func adapt(to status: StatusWord, of read: Read, on channel: any CardChannel) throws {
        let isFirstShortID = read.usesShortID && takesShortIDs == nil
        if isFirstShortID, !status.isAboutLength {
            // If the file can be selected, it was the short id that the chip refused.
            try select(read.file, on: channel)
            takesShortIDs = false
            return
        }
        if read.offset == 0, status.deniesFile || status.isUnknownCommand { throw Unavailable() }
        guard status != .success, readLength.reduce(from: read.count, after: status, knowsFileSize: read.knowsFileSize)
        else { throw read.offset > 0 ? CardError.damaged(read.file.name) : .refused("READ_BINARY", status) }
        // Two sizes have failed by now, so it may be the short id that the chip objects to.
        if isFirstShortID, read.count <= 192 { takesShortIDs = false }
    }

    /// A chip may drop the channel over a length that it does not like, and a reader may fail over a long answer.
    private mutating func learn(from failure: any Error, of read: Read) {
        let bareStatus = (failure as? SecureChannel.Broken)?.bareStatus
        if let bareStatus, read.usesShortID, !bareStatus.isAboutLength || read.count <= 128 {
            // Nothing vouches for such a refusal, so the file is asked for in the other way, as JMRTD and gmrtd do.
            takesShortIDs = false
            return
        }
        let mayBeTooLong = bareStatus != nil || (read.count > APDU.maxShortLe && failure is Interruption)
        guard mayBeTooLong, read.count > readLength.largestGiven else { return }
        _ = readLength.reduce(from: read.count, after: bareStatus ?? .wrongLength, knowsFileSize: read.knowsFileSize)
    }

    private mutating func select(_ file: LDSFile, on channel: any CardChannel) throws {
        selected = nil
        guard try channel.select(file) else { throw Unavailable() }
        selected = file
    }

    private func send(_ read: Read, largest: Int, on channel: any CardChannel) throws -> ResponseAPDU {
        guard read.offset > 0x7FFF else {
            let p1 = read.usesShortID ? 0x80 | read.file.id & 0x1F : read.offset >> 8
            return try channel.send(
                "READ_BINARY", APDU(cla: 0, ins: 0xB0, p1: UInt8(p1), p2: UInt8(read.offset & 0xFF), le: read.count))
        }
        // Past 32 KB it takes the odd INS (ISO 7816-4, 11.2.3): the offset is a data object, and so is the answer, whose header counts towards Le.
        let wrapped = TLV(0x53, Array(repeating: 0, count: read.count)).encoded.count
        let offset = TLV(0x54, read.offset.shortestBytes)
        let command = APDU(cla: 0, ins: 0xB1, data: offset.encoded, le: min(wrapped, largest))
        var response = try channel.send("READ_BINARY", command)
        if !response.data.isEmpty {
            guard let data = try? TLV(parsing: response.data).expecting(0x53).value else {
                throw CardError.badAnswer(to: "READ_BINARY")
            }
            response.data = data
        }
        return response
    }
}
