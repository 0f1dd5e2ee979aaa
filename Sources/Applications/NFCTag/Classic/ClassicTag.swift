import Bytes
import SmartCard

/// A MIFARE Classic, whose directory (MAD) says which sectors hold NDEF (NXP's AN1304 and AN10787).
final class ClassicTag: Tag {
    private static let ndefApplication: [UInt8] = [0x03, 0xE1]

    let type = TagType.classic
    private let chip: ClassicChip
    private let device: ClassicDevice
    private let memory: Blocks
    /// The sectors that the data area is made of.
    private var sectors: [Sector] = []

    var chipName: String? { chip.name }

    init(on link: TagLink, chip: ClassicChip, keys: [[UInt8]]) {
        self.chip = chip
        device = ClassicDevice(on: link, keys: keys)
        memory = Blocks(of: device)
    }

    func read() throws -> TagContents {
        // A badge that no public key opens still has its UID to show, but keys that were given must fit.
        if !device.givenKeys.isEmpty { _ = try trailer(of: 0) }
        guard let area = try dataArea() else { return .unformatted }
        let isWritable = try area.firstBlock.map { try obstacleToMessage(in: $0) == nil } ?? false
        return TagContents(capacity: area.capacity(), isWritable: isWritable, message: try area.message())
    }

    func write(_ job: MessageWrite) throws {
        guard let area = try dataArea() else {
            // Throws if the directory is only hidden.
            _ = try trailer(of: 0)
            throw CardError(
                .wrongState(.unformatted),
                "This MIFARE Classic is not formatted for NDEF. That changes its keys, and is left to other programs.")
        }
        // Phones do not read past another application's sector, so a message must end before one.
        let needed = area.blocks(before: chip.blockCount).filter(isListed).prefix(
            (job.message.count + 5) / memory.size + 2)
        try area.write(job, before: needed.first { try trailerIfReadable(of: $0)?.isProprietary == true } ?? .max) {
            block in
            if let obstacle = try obstacleToMessage(in: block) { throw obstacle }
        }
    }

    func readMemory(_ blocks: Range<Int>) throws -> [UInt8] {
        guard blocks.upperBound <= chip.blockCount else { throw CardError.beyondEnd(blockCount: chip.blockCount) }
        return try memory.read(blocks)
    }

    func writeMemory(_ data: [UInt8], at first: Int, mayBePermanent: Bool) throws {
        let contents = data.pieces(of: memory.size)
        guard first + contents.count <= chip.blockCount else { throw CardError.beyondEnd(blockCount: chip.blockCount) }
        try memory.write(data, from: first, mayBePermanent: mayBePermanent) { block in
            let isTrailer = block == Sector(containing: block).trailer
            guard block == 0 || isTrailer else {
                if let obstacle = try obstacle(toWriting: block) { throw obstacle }
                return true
            }
            guard mayBePermanent else { return false }
            guard isTrailer else { throw CardError(.badParam("block"), "Block 0 holds the UID, and is never written.") }
            guard Trailer(bytes: contents[block - first]).isConsistent else {
                throw CardError(
                    .badParam("data"), "The access bits for block \(block) contradict each other, which kills a sector."
                )
            }
            return false
        }
    }

    /// Nil if the tag has no directory that can be read, or no NDEF sector in it.
    private func dataArea() throws -> DataArea? {
        guard let directory = try trailerIfReadable(of: 0)?.generalByte, directory & 0x80 != 0 else { return nil }
        var listed = try ndefSectors(in: 1..<3, from: 1)
        if directory & 0x03 == 2, chip.sectorCount > 16 { listed += try ndefSectors(in: 64..<67, from: 17) }

        // A directory may list sectors of other applications, which are passed over (AN1304). Each look costs two commands,
        // so only the sectors up to the message's end get one.
        sectors = Array(try listed.drop { try trailerIfReadable(of: $0.trailer)?.isProprietary != false })
        // Throws if they are only under a secret key.
        if sectors.isEmpty, let first = listed.first { _ = try self.trailer(of: first.trailer) }
        while !sectors.isEmpty {
            let addresses = sectors.flatMap { $0.firstBlock * memory.size..<$0.trailer * memory.size }
            let area = try DataArea(in: memory, addresses: addresses)
            let used = area.usedBlocks
            guard
                let foreign = try sectors.firstIndex(where: {
                    try used.contains($0.firstBlock) && self.trailer(of: $0.trailer).isProprietary
                })
            else { return area }
            sectors.remove(at: foreign)
        }
        return nil
    }

    private func isListed(_ block: Int) -> Bool {
        let sector = Sector(containing: block)
        return block != sector.trailer && sectors.contains(sector)
    }

    /// Nil for a sector that no key at hand opens.
    private func trailerIfReadable(of block: Int) throws -> Trailer? {
        let number = Sector(containing: block).trailer
        // The first refusal may have come from a tag that another program had left idle.
        return try (memory.ifReadable(number) ?? memory.ifReadable(number)).map(Trailer.init)
    }

    /// A directory is a CRC, an info byte, and an application's id for each sector. Phones pass over the CRC, and some
    /// cards have it wrong.
    private func ndefSectors(in blocks: Range<Int>, from firstSector: Int) throws -> [Sector] {
        let directory = try memory.read(blocks)

        return zip(firstSector..<chip.sectorCount, directory.pieces(of: 2).dropFirst())
            .filter { $1 == Self.ndefApplication }.map { number, _ in Sector(number) }
    }

    private func obstacleToMessage(in block: Int) throws -> CardError? {
        let trailer = try trailer(of: block)
        return try trailer.isProprietary || trailer.generalByte & 0x03 == 0x03 ? .readOnly : obstacle(toWriting: block)
    }

    private func obstacle(toWriting block: Int) throws -> CardError? {
        switch try trailer(of: block).writeAccess(to: block) {
        case .eitherKey: nil
        case .keyB: device.givenKeys.isEmpty ? device.explainRefusal(to: "write", block: block) : nil
        case .never: .readOnly
        }
    }

    private func trailer(of block: Int) throws -> Trailer {
        Trailer(bytes: try memory.read(Sector(containing: block).trailer))
    }
}
