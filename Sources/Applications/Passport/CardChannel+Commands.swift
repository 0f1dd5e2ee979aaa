import Bytes
import SmartCard

extension CardChannel {
    func ask(_ name: String, _ command: APDU) throws -> Response {
        try exchange(Transmission(name, command.encoded), correctingLength: false)
    }

    /// The data of an answer that must be a success.
    @discardableResult
    func demand(_ name: String, _ command: APDU) throws -> [UInt8] {
        let response = try ask(name, command)
        guard response.status == .success else { throw PassportError.refused(name, response.status) }
        return response.data
    }

    /// Some chips refuse this and have their master file selected anyway, so its status is ignored.
    func selectMasterFile() throws {
        _ = try ask("SELECT_MASTER_FILE", APDU(cla: 0, ins: 0xA4, p2: 0x0C, data: [0x3F, 0x00]))
    }

    func selectApplication() throws -> StatusWord {
        try ask("SELECT_APPLICATION", .select(Hex.literal("A0000002471001"), p2: 0x0C)).status
    }

    /// Returns whether the chip has the file.
    func select(_ file: DocumentFile) throws -> Bool {
        try ask("SELECT_FILE", APDU(cla: 0, ins: 0xA4, p1: 0x02, p2: 0x0C, data: file.id.bigEndianBytes(2))).status
            == .success
    }

    /// One round of GENERAL AUTHENTICATE. Returns the objects of the answer.
    func authenticate(_ object: TLV?, isLast: Bool, isExtended: Bool = false) throws -> [TLV] {
        let data = TLV(0x7C, object?.encoded ?? []).encoded
        let command = APDU(
            cla: isLast ? 0x00 : 0x10, ins: 0x86, data: data, le: isExtended || data.count > 255 ? 65_536 : 256)
        let answer = try demand("GENERAL_AUTHENTICATE", command)
        return answer.isEmpty ? [] : try TLV(parsing: answer).expecting(0x7C).children
    }
}
