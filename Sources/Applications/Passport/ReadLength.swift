import SmartCard

/// How much of a file a chip is asked for at once: as much as it announces at first, and less each time it objects.
///
/// The numbers in brackets are reports in the issues of NFCPassportReader.
struct ReadLength {
    /// Sizes that real chips are known to stop at, or small enough for any.
    private static let fallbacks = [192, 128, 64, 32]
    /// Enough of a file to hold the tag and the length of its one object.
    private static let headerSize = 4

    /// The longest protected answer that the chip has announced; nil for short ones only.
    var extendedAnswerSize: Int?
    private var limit = Int.max
    /// The most that the chip has given, so that no size up to this one can be what it objects to.
    private(set) var largestGiven = 0
    private var refusesReadingPastEnd = false

    /// The most that one answer may hold. `cipher` is nil outside secure messaging.
    func largest(under cipher: Cipher?) -> Int {
        let answerSize = extendedAnswerSize.map { $0 - 2 } ?? APDU.maxShortLe
        return min(limit, cipher?.capacity(ofAnswer: answerSize) ?? APDU.maxShortLe)
    }

    /// What to ask for at `offset`. `fileSize` is nil until the file's header has been read.
    func next(at offset: Int, fileSize: Int?, under cipher: Cipher?) -> Int {
        if let fileSize { return min(largest(under: cipher), fileSize - offset) }
        return refusesReadingPastEnd ? max(1, Self.headerSize - offset) : largest(under: cipher)
    }

    mutating func noteGiven(_ count: Int) { largestGiven = max(largestGiven, count) }

    /// Learns from the refusal of a read. Returns false once there is nothing smaller to try.
    mutating func reduce(from wanted: Int, after status: StatusWord, knowsFileSize: Bool) -> Bool {
        let mayBePastEnd = status == .endOfFile || wanted <= largestGiven || wanted == APDU.maxShortLe
        if !knowsFileSize, !refusesReadingPastEnd, mayBePastEnd {
            // Spanish ID cards give 6282 and no data [91], and Russian passports 6B00 to an Le of 00 [89].
            refusesReadingPastEnd = true
        } else if status.sw1 == 0x6C, (1..<wanted).contains(Int(status.sw2)), knowsFileSize || status.sw2 >= 128 {
            // The chip names its limit [29]. A small number for a file of unknown size may be that file's size instead.
            limit = Int(status.sw2)
        } else if wanted > APDU.maxShortLe {
            extendedAnswerSize = nil
        } else if let smaller = Self.fallbacks.first(where: { $0 < wanted }) {
            limit = smaller
        } else {
            return false
        }
        return true
    }
}

extension StatusWord {
    static let endOfFile: StatusWord = 0x6282

    /// Whether a read that gets it may succeed with another length.
    var isAboutLength: Bool { self == .wrongLength || self == .endOfFile || self == 0x6B00 || sw1 == 0x6C }

    /// Whether it says that a file is missing, deactivated or not for this reader: 68xx to 6Bxx, and 6283.
    var deniesFile: Bool { !isAboutLength && ((0x68...0x6B).contains(sw1) || self == 0x6283) }
}
