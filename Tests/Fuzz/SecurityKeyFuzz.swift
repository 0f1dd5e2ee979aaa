import Bytes
import LibCrypto
import OATH
import OpenPGP
import PIV
import Simulator
import SmartCard

/// A virtual key, one of whose answers is replaced. It traps at any command that could harm a key.
private func garbled(_ card: VirtualCard, after answers: Int, garbage: [UInt8]) -> FuzzTransport {
    let harmless: Set<UInt8> = [
        0xA4, 0xC0, 0xA5, 0xCB, 0xCA, 0xF7, 0xF8, 0xF9, 0xFD, 0x87, 0x88, 0x2A, 0x20, 0xA1, 0xA2, 0xA3,
    ]
    var answersLeft = answers
    return FuzzTransport(onReset: card.losePower) { command in
        precondition(harmless.contains(command[1]) || command[1...2] == [0x47, 0x81])
        answersLeft -= 1
        return answersLeft == -1 ? ResponseAPDU(garbage).encoded : card.answer(command)
    }
}

/// Made once, since that takes longer than a hundred jobs and no job changes them. libFuzzer runs on one thread.
nonisolated(unsafe) private let filledKeys = Result {
    try SecurityKeyFactory.models.map { try SecurityKeyFactory.make($0.value, touch: .given, isEmpty: false).card }
}

/// The first byte chooses the job, the second the answer to replace, and the rest is that answer.
@Sendable func fuzzSecurityKey(_ bytes: [UInt8]) {
    guard bytes.count >= 2, let slot = Slot("9a") else { return }
    guard let card = try? filledKeys.get()[Int(bytes[0] / 6) % SecurityKeyFactory.models.count] else {
        preconditionFailure("no virtual key")
    }
    card.losePower()
    try? garbled(card, after: Int(bytes[1] % 8), garbage: Array(bytes[2...])).run { runJob(bytes[0], in: slot, on: $0) }
}

private func runJob(_ choice: UInt8, in slot: Slot, on connection: CardConnection) {
    let pin = PINSource { _ in "123456" }
    switch choice % 6 {
    case 0: _ = try? PIVSigner(PIVCard(on: connection), slot: slot, pin: pin).sign(.message([1]), rsaHash: .sha256)
    case 1: _ = try? PIVCard(on: connection).summary()
    case 2: _ = try? Attestation(verifying: PIVCard(on: connection).attest(slot), trusting: [])
    case 3:
        _ = try? OpenPGPSigner(OpenPGPCard(on: connection), role: .sign, pin: pin).sign(.message([1]), rsaHash: .sha256)
    default:
        let oath = OATHCard(on: connection)
        try? oath.open(password: "a")
        _ = try? oath.credentials()
        _ = try? CodeRequest(names: nil, time: 59).run(on: oath)
    }
}

/// The virtual key, for its part, takes any commands. The first byte chooses the application that gets them.
@Sendable func fuzzSecurityKeyCommands(_ bytes: [UInt8]) {
    let selections: [StaticString] = ["00A4040005 A000000308", "00A4040006 D27600012401", "00A4040007 A0000005272101"]
    guard let choice = bytes.first, let card = try? SecurityKeyFactory.sample() else { return }
    _ = card.answer(Hex.literal(selections[Int(choice) % selections.count]))
    for command in bytes.dropFirst().split(separator: 0xEE) { _ = card.answer([0] + command) }
}
