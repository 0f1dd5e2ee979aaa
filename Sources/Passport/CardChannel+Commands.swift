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

    /// One round of GENERAL AUTHENTICATE. Returns the objects of the answer.
    func authenticate(_ object: TLV?, isLast: Bool, isExtended: Bool = false) throws -> [TLV] {
        let data = TLV(0x7C, object?.encoded ?? []).encoded
        let command = APDU(
            cla: isLast ? 0x00 : 0x10, ins: 0x86, data: data, le: isExtended || data.count > 255 ? 65_536 : 256)
        let answer = try demand("GENERAL_AUTHENTICATE", command)
        return answer.isEmpty ? [] : try TLV(parsing: answer).expecting(0x7C).children
    }
}
