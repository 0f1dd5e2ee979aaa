import Bytes
import SmartCard

/// How a chip takes a long command, and gives a long answer, in short APDUs.
struct ShortAPDUs {
    private var gathered: [UInt8] = []
    private var unsent: Response?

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
    mutating func firstPiece(of answer: Response, size: Int = 256) -> Response {
        guard answer.data.count > size else { return answer }
        unsent = Response(Array(answer.data[size...]), status: answer.status)
        return Response(
            Array(answer.data[..<size]), status: StatusWord(0x61, UInt8(min(answer.data.count - size, 256) & 0xFF)))
    }

    /// Nil unless this command fetches the rest of an answer, which any other one drops.
    mutating func nextPiece(for command: APDU, fetchInstruction: UInt8 = 0xC0) -> Response? {
        guard let rest = unsent.take(), command.ins == fetchInstruction else { return nil }
        return firstPiece(of: rest, size: command.le ?? 256)
    }
}
