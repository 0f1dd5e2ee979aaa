import Bytes
import SmartCard

/// What a chip shows to anyone, before it is opened.
struct MasterFileInfo {
    let cardAccess: [UInt8]?
    let infos: SecurityInfos
    /// The longest protected answer that it announces; nil for short ones only.
    let extendedAnswerSize: Int?

    init(on connection: any CardChannel, atr: ATR, readerCarriesExtendedAPDUs: Bool) throws {
        func readCardAccess(byShortID: Bool) throws -> [UInt8]? {
            var reader = FileReader(takesShortIDs: byShortID)
            return try reader.readIfPossible(.cardAccess, on: connection, cipher: nil)
        }
        // Straight after a tap the master file is selected already, which saves a command.
        var bytes = try readCardAccess(byShortID: true)
        if bytes == nil {
            try connection.selectMasterFile()
            bytes = try readCardAccess(byShortID: false)
        }
        cardAccess = bytes
        infos = bytes.flatMap { try? SecurityInfos(LDSFile.cardAccess.content(of: $0)) } ?? SecurityInfos()
        extendedAnswerSize = readerCarriesExtendedAPDUs ? try Self.announcedAnswerSize(on: connection, atr: atr) : nil
    }

    /// From EF.ATR/INFO or the ATR (ISO 7816-4, 12.1.1.11 and 12.7.1). A chip that names no size is asked for 4 KB.
    private static func announcedAnswerSize(on connection: any CardChannel, atr: ATR) throws -> Int? {
        var objects: [TLV] = []
        if try connection.select(.capabilities) {
            var file = ByteReader(
                try connection.exchange(CardCommand("READ_BINARY", APDU(cla: 0, ins: 0xB0, le: 256).encoded)).data)
            while let object = try? TLV(from: &file) { objects.append(object) }
        }
        if let size = try? objects.first(where: { $0.tag == 0x7F66 })?.children.dropFirst().first?.integer {
            return size > 300 ? min(size, 65_535) : nil
        }
        let capabilities = objects[tag: 0x47] ?? atr.cardCapabilities
        return capabilities?.dropFirst(2).first.flatMap { $0 & 0x40 == 0 ? nil : 4096 }
    }
}
