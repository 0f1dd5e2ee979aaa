import Bytes
import JSON
import LibCrypto
import SmartCard

/// A tag of one family, together with what a reader does for it.
protocol TagBody: AnyObject {
    /// All that a dump would hold.
    var bytes: [UInt8] { get }
    func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU
    func losePower()
}

/// An NFC tag of any model.
package final class VirtualTag: PersistentChip {
    /// A memory that no tag of the model can have.
    package struct Misfit: Error {
        package let param: String
        package let problem: String
    }

    package static let kind = "tag"
    /// What ACS's readers answer when the tag does not.
    static let failure: StatusWord = 0x6300

    private let model: TagModel
    private let body: any TagBody

    /// `dump` replaces the start of the memory with which the tag leaves the factory.
    private init(_ model: TagModel, uid: [UInt8], dump: [UInt8], container: [UInt8]?) throws(Misfit) {
        func laid(over factory: [UInt8]) throws(Misfit) -> [UInt8] {
            guard dump.count <= factory.count else {
                throw Misfit(param: "memory", problem: "This \(model.rawValue) has \(factory.count) bytes of memory.")
            }
            return dump + factory.dropFirst(dump.count)
        }
        self.model = model
        switch model.family {
        case .pages(let sheet): body = PageTag(sheet, bytes: try laid(over: sheet.factoryBytes(uid: uid)))
        case .sectors(let count):
            body = SectorTag(bytes: try laid(over: SectorTag.factoryBytes(uid: uid, sectors: count)))
        case .vicinity: body = VicinityTag(bytes: dump.isEmpty ? VicinityTag.factoryBytes : dump)
        case .files(let usual):
            guard let blank = FileTag(container: container ?? usual) else {
                throw Misfit(param: "cc", problem: "A capability container has at least 15 bytes, or 17 with a TLV 06.")
            }
            blank.bytes = try laid(over: blank.bytes)
            body = blank
        }
    }

    /// The UID is that in the dump. Without one it is drawn, unless a `serial` of six bytes fixes it.
    package static func card(
        _ model: TagModel, dump: [UInt8] = [], container: [UInt8]? = nil, serial: [UInt8]? = nil
    ) throws -> VirtualCard {
        let serial = try serial ?? randomBytes(6)
        let uid: [UInt8] =
            switch model.family {
            case .pages where dump.count >= 8: Array(dump[0..<3] + dump[4..<8])
            case .sectors where dump.count >= 5 && dump[0..<5].reduce(0, ^) == 0: Array(dump[0..<4])
            case .sectors where dump.count >= 7: Array(dump[0..<7])
            case .sectors: [0x01] + serial.prefix(3)
            case .pages, .files: [0x04] + serial
            case .vicinity: serial + [0x04, 0xE0]
            }
        return VirtualCard(try VirtualTag(model, uid: uid, dump: dump, container: container), uid: uid)
    }

    package convenience init(memory: JSON) throws {
        let container = memory["cc"] == nil ? nil : try memory.bytes("cc", count: 15...255)
        try self.init(
            memory.member("chip").choice(), uid: [UInt8](repeating: 0, count: 7),
            dump: memory.bytes("bytes", count: 0...65_536), container: container)
        (body as? PageTag)?.wrongPasswords = try memory.integer("wrongPasswords", in: 0...8)
    }

    package var memory: JSONObject {
        [
            "chip": .string(model.rawValue), "bytes": JSON(bytes: body.bytes),
            "cc": (body as? FileTag).map { JSON(bytes: $0.container) },
            "wrongPasswords": JSON((body as? PageTag)?.wrongPasswords ?? 0),
        ]
    }

    package var atr: ATR { model.atr }

    package func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        try require((command.cla == APDU.readerClass) == atr.isStorageTag, else: .classNotSupported)
        return try body.process(command, tearing: tearing)
    }

    package func losePower() { body.losePower() }
}

extension [UInt8] {
    /// A write that is torn reaches only the first half of its bytes.
    mutating func overwrite(at offset: Int, with data: [UInt8], tearing: Bool = false) {
        let written = data.prefix(tearing ? data.count / 2 : data.count)
        replaceSubrange(offset..<offset + written.count, with: written)
    }
}
