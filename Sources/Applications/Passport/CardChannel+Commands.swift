import Bytes
import SmartCard

extension CardChannel {
    func send(_ name: String, _ command: APDU) throws -> ResponseAPDU {
        try exchange(CardCommand(name, command.encoded), correctingLength: false)
    }

    /// The data of an answer that must be a success.
    @discardableResult
    func sendExpectingSuccess(_ name: String, _ command: APDU) throws -> [UInt8] {
        let response = try send(name, command)
        guard response.status == .success else { throw CardError.refused(name, response.status) }
        return response.data
    }

    /// SELECT of the MF (ISO 7816-4, 11.1.1). Some chips take it only without the file identifier 3F00. Others refuse
    /// both forms, and have the MF selected anyway.
    func selectMasterFile() throws {
        for id in [[0x3F, 0x00], []] as [[UInt8]] {
            if try send("SELECT_MASTER_FILE", APDU(cla: 0, ins: 0xA4, p2: 0x0C, data: id)).status == .success { return }
        }
    }

    /// SELECT of the LDS1 eMRTD application by its AID (Doc 9303-10, 4.1).
    func selectApplication() throws -> StatusWord {
        try send("SELECT_APPLICATION", .select(Hex.literal("A0000002471001"), p2: 0x0C)).status
    }

    /// SELECT of an EF by its identifier (Doc 9303-10, 3.6). Returns whether the chip has the file.
    func select(_ file: LDSFile) throws -> Bool {
        try send("SELECT_FILE", APDU(cla: 0, ins: 0xA4, p1: 0x02, p2: 0x0C, data: file.id.bigEndianBytes(2))).status
            == .success
    }
}
