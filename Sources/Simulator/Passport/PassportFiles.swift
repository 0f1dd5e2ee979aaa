import Bytes
import Passport
import SmartCard

/// A virtual passport's file system.
struct PassportFiles {
    private static let applicationID = Hex.literal("A0000002471001")

    let files: LDSFiles
    private let options: PassportOptions
    private var isInApplication = false
    private var current: LDSFile?

    init(_ files: LDSFiles, options: PassportOptions) {
        self.files = files
        self.options = options
        powerUp()
    }

    mutating func powerUp() {
        selectMasterFile()
        // With its master file selected already, that quirk would never show.
        isInApplication = options.has(.masterFileBare)
    }

    private mutating func selectMasterFile() {
        isInApplication = false
        current = nil
    }

    mutating func select(_ command: APDU) throws {
        if command.p1 == 0x04 {
            try require(command.data == Self.applicationID, else: .fileNotFound)
            isInApplication = true
            current = nil
        } else if command.data.isEmpty || command.data == [0x3F, 0x00] {
            try require(!options.has(.masterFileRefused), else: 0x6A86)
            try require(!options.has(.masterFileBare) || command.data.isEmpty, else: 0x6A86)
            try require(!options.has(.masterFileUnknown), else: .instructionNotSupported)
            selectMasterFile()
        } else {
            current = try find { $0.id.bigEndianBytes(2) == command.data }
        }
    }

    /// `cipher` is nil outside secure messaging. `capacity` is the most that the answer can hold.
    mutating func read(_ command: APDU, cipher: Cipher?, capacity: Int) throws -> ResponseAPDU {
        let isOdd = command.ins == 0xB1
        var offset = Int(command.p1) << 8 | Int(command.p2)
        if isOdd {
            var field = ByteReader(try TLV(parsing: command.data).expecting(0x54).value)
            offset = try field.integer(bytes: field.remaining)
        } else if command.p1 >= 0x80 {
            try require(!options.has(.noShortFileIds), else: 0x6A81)
            current = try find { $0.id & 0x1F == command.p1 & 0x1F }
            offset = Int(command.p2)
        }
        guard let current, let bytes = files[current] else { throw Failure(0x6986) }
        // Fingerprints and irises need Terminal Authentication, which nobody here can give.
        let isOpen = current <= .cardAccess || (cipher != nil && current != .dataGroup(3) && current != .dataGroup(4))
        try require(isOpen, else: 0x6982)
        try require(offset < bytes.count, else: 0x6B00)

        let wanted = command.le ?? 0
        try require(!(options.has(.limit231) && wanted > 231), else: 0x6CE7)
        try require(!(options.has(.limit192) && wanted > 192), else: .wrongLength)
        let room = isOdd ? Self.content(ofObject: min(wanted, capacity)) : wanted
        let isPastEnd = offset + room > bytes.count
        try require(!(options.has(.noReadPastEnd) && isPastEnd && current != .capabilities), else: 0x6282)
        let data = Array(bytes[offset...].prefix(max(0, options.has(.shortAnswers) ? min(room, 97) : room)))
        return ResponseAPDU(isOdd ? TLV(0x53, data).encoded : data, status: isPastEnd ? 0x6282 : .success)
    }

    /// The most that a data object of this size can hold beside its tag and its length.
    static func content(ofObject size: Int) -> Int {
        switch size {
        case ...129: size - 2
        case ...259: min(size - 3, 255)
        default: size - 4
        }
    }

    private func find(_ matches: (LDSFile) -> Bool) throws(Failure) -> LDSFile {
        guard let file = files.keys.first(where: { $0.isInMasterFile != isInApplication && matches($0) }) else {
            throw Failure(.fileNotFound)
        }
        try require(!(options.has(.cardAccessDeactivated) && file == .cardAccess), else: 0x6283)
        return file
    }
}
