import Bytes
import SmartCard

/// An NTAG21x, an Ultralight or another tag of the NFC Forum's Type 2.
final class Type2Tag: Tag {
    static let lockPage = 2
    static let containerPage = 3
    fileprivate static let magic: UInt8 = 0xE1
    /// A command has one byte for the page.
    private static let maxPages = 256
    /// The pages with which one chip or another leaves the factory, and that of an empty message.
    private static let blankPages = [
        "00000000", "FFFFFFFF", "02000010", "00060110", "11FF0000", "0103A00C", "340300FE", "0300FE00",
    ].map(Hex.literal)
    private static let emptyMessage: [UInt8] = [0x03, 0x00, 0xFE, 0x00]

    let type = TagType.type2
    let device: Type2Device
    let memory: Blocks
    private let password: [UInt8]?
    private var presumedChip: Type2Chip?

    var chipName: String? { device.chip?.name }

    init(on link: TagLink, password: [UInt8]?, session: TagSession) throws {
        device = try Type2Device(on: link, session: session)
        memory = Blocks(of: device)
        self.password = password
    }

    func read() throws -> TagContents {
        try unlock()
        guard let area = try dataArea() else {
            guard let chip = try chipIfBlank() else { return .unformatted }
            return TagContents(capacity: chip.capacityWhenNew, isWritable: true, message: nil)
        }
        let message = try area.message()
        return TagContents(
            capacity: area.capacity(before: try layout().endOfData),
            isWritable: try isWritable(area), message: message)
    }

    func write(_ job: MessageWrite) throws {
        try unlock()
        if try dataArea() == nil { try format(for: job) }
        guard let area = try dataArea() else { throw CardError.refusal(to: "keep", block: Self.containerPage) }
        try area.write(job, before: layout().endOfData) { page in
            if let obstacle = try obstacleToMessage(in: page) { throw obstacle }
        }
    }

    func readMemory(_ blocks: Range<Int>) throws -> [UInt8] {
        try checkEnd(blocks.upperBound)
        try unlock()
        return try memory.read(blocks)
    }

    func writeMemory(_ data: [UInt8], at block: Int, mayBePermanent: Bool) throws {
        let end = block + data.count / memory.size
        try checkEnd(end)
        try unlock()
        let chip = try device.chip ?? presumeChip(reaching: end)
        // An EV1 of 48 bytes is as large as its forerunner.
        let configured = device.chip == nil && chip == .ultralight ? .ev1With48 : chip
        if let page = configured.configurationPage.map({ $0 + 1 }), (block..<end).contains(page),
            Type2Configuration.limitsAttempts(secondPage: data.pieces(of: memory.size)[page - block])
        {
            throw CardError(.badParam("data"), "This would limit wrong passwords, after which the tag locks for good.")
        }
        // A chip that is not in the table may have its lock bits amid the data.
        let reserved = device.chip == nil ? try dataArea()?.reserved ?? [] : []
        try memory.write(data, from: block, mayBePermanent: mayBePermanent) { page in
            guard (Type2Chip.firstDataPage..<chip.endOfData).contains(page),
                reserved.isDisjoint(with: page * memory.size..<(page + 1) * memory.size)
            else { return false }
            if let obstacle = try obstacle(toWriting: page) { throw obstacle }
            return true
        }
    }

    private func checkEnd(_ end: Int) throws {
        let pageCount = device.chip?.pageCount ?? Self.maxPages
        guard end <= pageCount else { throw CardError.beyondEnd(blockCount: pageCount) }
    }

    // MARK: The layout

    /// The capability container: a magic number, a version, the size of the data area, and access.
    func container() throws -> [UInt8] {
        // The lock bits are wanted too, and one command gets both.
        Array(try memory.read(Self.lockPage..<Self.containerPage + 1).suffix(memory.size))
    }

    /// Nil if the tag is not formatted.
    func dataArea() throws -> DataArea? {
        let container = try container()
        guard container[0] == Self.magic, container[1] >> 4 == 1, container[2] > 0 else { return nil }
        let claimedEnd = Type2Chip.firstDataPage + 2 * Int(container[2])
        var end = min(claimedEnd, device.chip?.endOfData ?? Self.maxPages)
        // An NTAG I2C 2k goes on in a second sector, which no reader is known to select. Its "plus" model does so sooner.
        let hasSecondSector = device.chip == nil && claimedEnd > Self.maxPages
        if hasSecondSector, try memory.ifReadable(Self.maxPages - 1) == nil { end = Type2Chip.ntag216.endOfData }
        return try DataArea(
            in: memory, addresses: Type2Chip.firstDataPage * memory.size..<end * memory.size, hasControlTLVs: true,
            unreachableBytes: hasSecondSector ? (claimedEnd - end) * memory.size : 0)
    }

    /// The chip, or else the one that the tag is as large as.
    private func layout() throws -> Type2Chip {
        let chip =
            try device.chip ?? presumedChip ?? presumeChip(reaching: Type2Chip.firstDataPage + 2 * Int(container()[2]))
        presumedChip = chip
        return chip
    }

    /// A container may claim more than there is, and a write would then run into the locks. So a size counts only if the
    /// tag shows pages that no smaller chip has.
    private func presumeChip(reaching end: Int) throws -> Type2Chip {
        for (smaller, chip) in zip(Type2Chip.bySize, Type2Chip.bySize.dropFirst()).reversed()
        where end > smaller.endOfData {
            let proof = chip.endOfData...max(chip.endOfData, smaller.pageCount)
            if try proof.allSatisfy({ try memory.ifReadable($0) != nil }) { return chip }
        }
        return .ultralight
    }

    // MARK: What stands in the way of a write

    /// Sends the request's password, or this one in its place, if the tag has need of one.
    func unlock(with newPassword: [UInt8]? = nil) throws {
        guard let password = newPassword ?? password else { return }
        guard let chip = device.chip, chip.configurationPage != nil else {
            device.obstacleToPassword = device.link.frames == nil ? .needsRawFrames(for: "A password") : .noPassword
            return
        }
        guard try configuration()?.firstProtectedPage ?? 0 < chip.pageCount else { return }
        try device.authenticate(password)
    }

    /// Nil if the chip has none, or hides it.
    func configuration() throws -> Type2Configuration? {
        let chip = try layout()
        // The dynamic locks come just before, and are wanted too. Their page always ends with BD.
        guard let page = chip.configurationPage, let locks = try memory.ifReadable(chip.endOfData),
            let first = try memory.ifReadable(page), let second = try memory.ifReadable(page + 1)
        else { return nil }
        let configuration = Type2Configuration(first: first, second: second)
        return device.chip != nil || (locks[3] == 0xBD && configuration.isPlausible) ? configuration : nil
    }

    /// Lock bits need not agree with the container, and may leave the first pages open.
    private func isWritable(_ area: DataArea) throws -> Bool {
        guard let first = area.firstBlock, try obstacleToMessage(in: first) == nil else { return false }
        let configuration = try configuration()
        return try area.blocks(before: layout().endOfData).allSatisfy { try lock(on: $0, configuration) == nil }
    }

    private func obstacleToMessage(in page: Int) throws -> CardError? {
        try container()[3] & 0x0F == 0 ? obstacle(toWriting: page) : .readOnly
    }

    /// Why a data page cannot be written, as far as the tag tells.
    private func obstacle(toWriting page: Int) throws -> CardError? {
        let configuration = try configuration()
        if let lock = try lock(on: page, configuration) { return lock }
        guard configuration?.mirroredPages.contains(page) == true else { return nil }
        return CardError(
            .wrongState(.mirrored),
            "The tag mirrors its UID or its counter over page \(page), so it would not show what is written there. "
                + "Nothing was written. The mirror is set in its first configuration page.")
    }

    private func lock(on page: Int, _ configuration: Type2Configuration?) throws -> CardError? {
        if page < Type2Chip.firstDynamicPage {
            if try isSet(16 + page, in: Self.lockPage) { return .readOnly }
        } else if device.chip != nil || configuration != nil, let bit = try layout().lockBit(of: page) {
            if try isSet(bit, in: layout().endOfData) { return .readOnly }
        }
        guard let configuration, page >= configuration.firstProtectedPage, !device.isAuthenticated else { return nil }
        return device.obstacleToPassword ?? .needsPassword
    }

    private func isSet(_ bit: Int, in page: Int) throws -> Bool {
        try memory.ifReadable(page).map { $0[bit / 8] >> (bit % 8) & 1 == 1 } ?? false
    }

    // MARK: Formatting

    /// Nil unless the chip is identified, and nobody has used it: a ticket has no container either.
    private func chipIfBlank() throws -> Type2Chip? {
        guard let chip = device.chip, try memory.read(Self.lockPage).suffix(2) == [0, 0] else { return nil }
        // A tear may have left either of the two pages that formatting writes half done.
        let container = try container()
        let isBegun = try memory.read(Type2Chip.firstDataPage) == Self.emptyMessage
        guard zip(container, isBegun ? chip.container : [0, 0, 0, 0]).allSatisfy({ $0 & ~$1 == 0 }) else { return nil }
        for page in Type2Chip.firstDataPage..<chip.endOfData {
            let content = try memory.read(page, through: chip.endOfData - 1)
            let written = page == Type2Chip.firstDataPage ? Self.emptyMessage : nil
            let isBlank = Self.blankPages.contains { blank in
                content.indices.allSatisfy { content[$0] == blank[$0] || content[$0] == written?[$0] }
            }
            guard isBlank, try obstacle(toWriting: page) == nil else { return nil }
        }
        return chip
    }

    private func format(for job: MessageWrite) throws {
        guard let chip = try chipIfBlank() else {
            throw CardError(
                .wrongState(.unformatted),
                "The tag is not formatted for NDEF. Formatting is permanent, so it is done only to a chip that is blank, "
                    + "on a reader that can identify it (ACS's ACR122U, ACR1252U and ACR1552U).")
        }
        try job.admit(capacity: chip.capacityWhenNew) { nil }
        try memory.write(Self.emptyMessage, to: Type2Chip.firstDataPage)
        try memory.readBack()
        try memory.write(chip.container, to: Self.containerPage)
        try memory.readBack()
    }
}

extension Type2Chip {
    fileprivate var container: [UInt8] { [Type2Tag.magic, 0x10, sizeCode, 0x00] }
    fileprivate var capacityWhenNew: Int { DataArea.capacity(ofRoom: 8 * Int(sizeCode)) }
}

extension CardError {
    static func needsRawFrames(for purpose: String) -> CardError {
        CardError(
            .unavailable,
            "\(purpose) takes a reader that is known to pass raw frames: ACS's ACR122U, ACR1252U or ACR1552U.")
    }
}
