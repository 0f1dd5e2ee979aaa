import Bytes
import NFCTag
import Simulator
import SmartCard

@Sendable func fuzzNDEF(_ bytes: [UInt8]) {
    _ = WiFiNetwork(mediaType: WiFiNetwork.mediaType, data: bytes)
    guard let records = try? Record.decode(message: bytes) else { return }
    precondition((try? Record.decode(message: Record.encode(message: records))) == records)
}

/// The input is a tag's memory, from its container on. Whatever that holds, a write that succeeds reads back.
@Sendable func fuzzTagMemory(_ bytes: [UInt8]) {
    guard let choice = bytes.first.map(Int.init) else { return }
    let rest = Array(bytes.dropFirst())
    let header = Hex.literal("04A2240A B2C35E80 AF480000 E110")
    let directory = Hex.literal(
        "01020304 04080400 00000000 00000000 1401 03E103E103E103E103E103E103E1 03E103E103E103E103E103E103E103E1")
    let card =
        switch choice % 5 {
        case 0: try? VirtualTag.card(.ntag213, dump: header + rest)
        case 1: try? VirtualTag.card(.ntag216, dump: header + rest)
        case 2:
            try? VirtualTag.card(.classic1K, dump: directory + Hex.literal("A0A1A2A3A4A5 787788C1 000000000000") + rest)
        case 3: try? VirtualTag.card(.type5, dump: [0xE1, 0x40] + rest)
        default: try? VirtualTag.card(.desfire, dump: Array(rest.dropFirst(17)), container: Array(rest.prefix(17)))
        }
    guard let card else { return }
    try? FuzzTransport(atr: card.atr, onReset: card.losePower) { card.answer($0) }.run {
        readAndWrite(on: $0, choice: choice)
    }
}

private func readAndWrite(on connection: CardConnection, choice: Int) {
    func open() throws -> any Tag {
        try TagSession(on: connection).open(uid: nil, secrets: TagSecrets(), frames: choice < 128 ? .direct : nil)
    }
    _ = try? open().read()
    let message = Record.encode(message: [Record(.unknown(Array(repeating: 7, count: choice)))])
    guard (try? open().write(MessageWrite(message, from: "", mayOverwrite: true))) != nil else { return }
    precondition((try? open().read().message) == message)
}
