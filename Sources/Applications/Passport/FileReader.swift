import Bytes
import SmartCard

/// Reads files in as few commands as a chip allows, and learns from its objections. It outlives any one channel.
struct FileReader {
    /// The chip has no such file, or keeps it from us.
    struct Unavailable: Error {}

    /// Sizes that real chips are known to stop at, or small enough for any.
    private static let smallerPieces = [192, 128, 64, 32]

    /// The beginnings of files, and whole ones.
    private(set) var files: DocumentFiles = [:]
    /// The longest protected answer that the chip has announced; nil for short ones only.
    var extendedAnswerSize: Int?
    private var pieceLimit = Int.max
    private var largestPiece = 0
    private var refusesReadingPastEnd = false
    private var takesShortIDs: Bool?
    private var selected: DocumentFile?

    /// Nil until its header has been read.
    func size(of file: DocumentFile) throws(PassportError) -> Int? {
        let start = Array(files[file]?.prefix(9) ?? [])
        var reader = ByteReader(start)
        guard let header = try? TLV.header(from: &reader) else {
            if start.count == 9 { throw .corrupt(file.name) }
            return nil
        }
        guard let length = header.length, length <= DocumentFile.sizeLimit else { throw .corrupt(file.name) }
        return start.count - reader.remaining + length
    }

    func isComplete(_ file: DocumentFile) throws -> Bool {
        try size(of: file).map { $0 == files[file]?.count } ?? false
    }

    mutating func forget(_ file: DocumentFile) { files[file] = nil }
    mutating func restoreFiles(from earlier: FileReader) { files = earlier.files }
    mutating func forgetSelection() { selected = nil }

    /// For the files beside the application, which a chip is free not to have.
    mutating func readIfPossible(_ file: DocumentFile, on channel: any CardChannel, cipher: Cipher?) throws -> [UInt8]?
    {
        do {
            while try !isComplete(file) { try advance(file, on: channel, cipher: cipher) }
            return files[file]
        } catch {
            guard error is Unavailable || error is PassportError else { throw error }
            forget(file)
            return nil
        }
    }

    /// Reads one more piece of the file, or changes its ways for the next attempt.
    mutating func advance(_ file: DocumentFile, on channel: any CardChannel, cipher: Cipher?) throws {
        let offset = files[file]?.count ?? 0
        let size = try size(of: file)
        let piece = min(pieceLimit, cipher?.capacity(ofAnswer: extendedAnswerSize.map { $0 - 2 } ?? 256) ?? 256)
        let wanted = size.map { min(piece, $0 - offset) } ?? (refusesReadingPastEnd ? max(1, 4 - offset) : piece)
        let usesShortID = selected != file && offset == 0 && takesShortIDs != false
        if selected != file, !usesShortID { try select(file, on: channel) }

        let response: Response
        do {
            response = try read(wanted, of: usesShortID ? file : nil, at: offset, piece: piece, on: channel)
        } catch {
            // A reader that cannot carry a long answer reports a removal, and a chip may drop the channel over one.
            let bareStatus = (error as? SecureChannel.Broken)?.bareStatus
            let isUntried = wanted > largestPiece && (bareStatus != nil || (wanted > 256 && error is ReaderError))
            if isUntried { _ = askForLess(than: wanted, after: bareStatus ?? .wrongLength, knowsSize: size != nil) }
            throw error
        }

        if !response.data.isEmpty, response.status == .success || response.status == 0x6282 {
            guard response.data.count <= wanted else { throw PassportError.badAnswer(to: "READ_BINARY") }
            if usesShortID {
                takesShortIDs = true
                selected = file
            }
            largestPiece = max(largestPiece, response.data.count)
            files[file, default: []] += response.data
            // A file is often larger than the object in it.
            if let size = try self.size(of: file) {
                files[file]?.removeLast(max(0, offset + response.data.count - size))
            }
        } else if usesShortID, takesShortIDs == nil, !response.status.isAboutLength {
            try select(file, on: channel)
            takesShortIDs = false
        } else if offset == 0, !response.status.isAboutLength,
            response.status.sw1 & 0xFC == 0x68 || response.status == 0x6283
        {
            throw Unavailable()
        } else if response.status == .success
            || !askForLess(than: wanted, after: response.status, knowsSize: size != nil)
        {
            throw offset > 0 ? PassportError.corrupt(file.name) : .refused("READ_BINARY", response.status)
        } else if usesShortID, takesShortIDs == nil, wanted <= 192 {
            // Two sizes have failed, so it may be the short id that the chip objects to.
            takesShortIDs = false
        }
    }

    private mutating func select(_ file: DocumentFile, on channel: any CardChannel) throws {
        selected = nil
        guard try channel.select(file) else { throw Unavailable() }
        selected = file
    }

    private func read(_ count: Int, of file: DocumentFile?, at offset: Int, piece: Int, on channel: any CardChannel)
        throws -> Response
    {
        guard offset > 0x7FFF else {
            let p1 = file.map { 0x80 | $0.id & 0x1F } ?? offset >> 8
            return try channel.ask(
                "READ_BINARY", APDU(cla: 0, ins: 0xB0, p1: UInt8(p1), p2: UInt8(offset & 0xFF), le: count))
        }
        // Past 32 KB the offset is a data object, and so is the answer, whose header counts towards Le.
        let wrapped = TLV(0x53, Array(repeating: 0, count: count)).encoded.count
        let command = APDU(cla: 0, ins: 0xB1, data: TLV(0x54, offset.shortestBytes).encoded, le: min(wrapped, piece))
        var response = try channel.ask("READ_BINARY", command)
        if !response.data.isEmpty {
            guard let data = try? TLV(parsing: response.data).expecting(0x53).value else {
                throw PassportError.badAnswer(to: "READ_BINARY")
            }
            response.data = data
        }
        return response
    }

    /// Returns false once there is nothing smaller to try.
    private mutating func askForLess(than wanted: Int, after status: StatusWord, knowsSize: Bool) -> Bool {
        if !knowsSize, !refusesReadingPastEnd, status == 0x6282 || wanted <= largestPiece || wanted == 256 {
            refusesReadingPastEnd = true
        } else if status.sw1 == 0x6C, status.sw2 > 0, status.sw2 < wanted, knowsSize || status.sw2 >= 128 {
            pieceLimit = Int(status.sw2)
        } else if wanted > 256 {
            extendedAnswerSize = nil
        } else if let smaller = Self.smallerPieces.first(where: { $0 < wanted }) {
            pieceLimit = smaller
        } else {
            return false
        }
        return true
    }
}

extension StatusWord {
    fileprivate var isAboutLength: Bool { self == .wrongLength || self == 0x6282 || self == 0x6B00 || sw1 == 0x6C }
}
