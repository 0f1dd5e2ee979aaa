import Passport
import Simulator
import SmartCard
import Testing
import TonCard

@Test func aLiftedCardIsAskedForAgain() throws {
    let card = try VirtualCard.sampleTonCard()
    var taps: [TapReason] = []
    func nextCard(_ reason: TapReason) -> any CardTransport {
        taps.append(reason)
        return card.tap(liftedAfter: reason == .noCard ? 2 : nil)
    }
    let key = try withCard(from: nextCard) { try TonCard(on: $0, keys: MemoryKeyStore()).publicKey(index: 65) }
    #expect(key.starts(with: bytes("48589CED")) && taps == [.noCard, .removed])
}

/// The worked example of ICAO Doc 9303-11, appendix D.4: selecting EF.COM, and reading its start.
@Test func secureMessagingFromGivenKeys() throws {
    var session = try SecureMessaging(
        cipher: .tripleDES, ksEnc: bytes("979EC13B1CBFE9DCD01AB0FED307EAE5"),
        ksMAC: bytes("F1CB1F1FB5ADF208806B89DC579DC1F8"), ssc: bytes("887022120C06C226"))

    let select = try session.protect(APDU(cla: 0x00, ins: 0xA4, p1: 0x02, p2: 0x0C, data: [0x01, 0x1E]))
    #expect(select.encoded == bytes("0CA4020C158709016375432908C044F68E08BF8B92D635FF24F800"))
    #expect(try session.unprotect(ResponseAPDU(bytes("990290008E08FA855A5D4C50A8ED"))) == ResponseAPDU())

    let read = try session.protect(APDU(cla: 0x00, ins: 0xB0, le: 4))
    #expect(read.encoded == bytes("0CB000000D9701048E08ED6705417E96BA5500"))
    let response = ResponseAPDU(bytes("8709019FF0EC34F9922651990290008E08AD55CC17140B2DED"))
    #expect(try session.unprotect(response).data == bytes("60145F01"))
}

private func bytes(_ hex: String) -> [UInt8] {
    stride(from: 0, to: hex.count, by: 2).compactMap { UInt8(hex.dropFirst($0).prefix(2), radix: 16) }
}
