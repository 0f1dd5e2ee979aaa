import Bytes
import SmartCard
import Testing

/// Commands and answers that are too long for one APDU.
@Suite struct ChannelTests {
    private final class Script: CardChannel {
        private var answers: [String]
        private(set) var sent: [CardCommand] = []

        init(_ answers: String...) { self.answers = answers }

        func transmit(_ command: CardCommand) throws -> ResponseAPDU {
            sent.append(command)
            return try ResponseAPDU(parsing: #require(Hex.decode(answers.removeFirst())))
        }

        var headers: [String] { sent.map { $0.bytes.prefix(5).hex } }
    }

    private func command(size: Int) -> CardCommand {
        let data = (0..<size).map { UInt8(truncatingIfNeeded: $0) }
        return CardCommand(
            "PUT", APDU(cla: 0, ins: 0xDB, p1: 1, p2: 2, data: data, le: 65_536).encoded, effect: .persistent)
    }

    @Test func aLongCommandGoesInPiecesOfWhichOnlyTheLastLasts() throws {
        let card = Script("9000", "9000", "AA6101", "BB9000")
        #expect(try card.exchangeWithCommandChaining(command(size: 511)) == ResponseAPDU([0xAA, 0xBB]))
        #expect(card.headers == ["10DB0102FF", "10DB0102FF", "00DB010201", "00C0000001"])
        #expect(card.sent.map(\.effect) == [.none, .none, .persistent, .continuation])
        let pieces = try card.sent.prefix(3).map { try APDU(parsing: $0.bytes) }
        #expect(try pieces.flatMap(\.data) == APDU(parsing: command(size: 511).bytes).data)
        #expect(pieces.map(\.le) == [nil, nil, 256])
    }

    @Test(arguments: [(0, "00DB010200"), (255, "00DB0102FF")])
    func aCommandThatFitsIsNotChained(size: Int, header: String) throws {
        let card = Script("9000")
        _ = try card.exchangeWithCommandChaining(command(size: size))
        #expect(card.headers == [header])
    }

    @Test func aRefusedPieceEndsTheChainAndTheLastIsNeverSentTwice() throws {
        #expect(try Script("6884").exchangeWithCommandChaining(command(size: 600)).status == 0x6884)
        #expect(try Script("9000", "6C10").exchangeWithCommandChaining(command(size: 256)).status == 0x6C10)
    }

    @Test func anApplicationMayFetchTheRestWithItsOwnInstruction() throws {
        let card = Script("AA61FF", "BB9000")
        var list = CardCommand("LIST", [0x00, 0xA1, 0, 0])
        list.getResponseINS = 0xA5
        #expect(try card.exchange(list).data == [0xAA, 0xBB] && card.headers.last == "00A50000FF")
    }
}
