import Bytes
import SmartCard

/// How a chip takes a long command, and gives a long answer, in short APDUs.
struct Chaining {
    private var gathered: [UInt8] = []
    private var unsent: ResponseAPDU?

    /// The whole command, or nil while more of it is to come.
    mutating func gather(_ command: APDU, allowsChains: Bool) throws(Failure) -> APDU? {
        var whole = command
        whole.data = gathered + command.data
        gathered = []
        // PACE sets the same bit on whole commands, so there the object's own length tells.
        let isWholeRound = command.ins == 0x86 && (try? TLV(parsing: whole.data)) != nil
        guard command.cla & 0x10 != 0, !isWholeRound else { return whole }
        try require(allowsChains && whole.data.count <= 4096, else: 0x6884)
        gathered = whole.data
        return nil
    }

    /// As much as a short answer holds. The rest waits for GET RESPONSE.
    mutating func firstPiece(of answer: ResponseAPDU, size: Int = 256) -> ResponseAPDU {
        guard answer.data.count > size else { return answer }
        unsent = ResponseAPDU(Array(answer.data[size...]), status: answer.status)
        return ResponseAPDU(
            Array(answer.data[..<size]), status: StatusWord(0x61, UInt8(min(answer.data.count - size, 256) & 0xFF)))
    }

    /// Nil unless this command fetches the rest of an answer, which any other one drops.
    mutating func nextPiece(for command: APDU, getResponseINS: UInt8 = 0xC0) -> ResponseAPDU? {
        guard let rest = unsent.take(), command.ins == getResponseINS else { return nil }
        return firstPiece(of: rest, size: command.le ?? 256)
    }
}
