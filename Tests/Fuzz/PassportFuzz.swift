import Bytes
import Crypto
import Passport
import Simulator
import SmartCard

/// A virtual passport, some of whose answers the input replaces.
private final class MeddledPassport: CardLine {
    let atr = ATR.simulated
    let presentation = Presentation()
    let carriesExtendedAPDUs = true
    private let card: VirtualCard
    private var input: ByteReader

    init(_ card: VirtualCard, _ bytes: [UInt8]) {
        card.losePower()
        self.card = card
        input = ByteReader(bytes)
    }

    func transmit(_ command: Transmission) throws -> Response {
        var answer = card.answer(command.bytes)
        if let choice = try? input.byte(), choice < 64, let position = try? input.byte() {
            answer[Int(position) % answer.count] ^= choice
            if choice < 16 { answer = (try? input.bytes(Int(position) % 48)) ?? [] }
        }
        return try Response(parsing: answer)
    }

    func confirmCard() {}
    func report(done: Int, total: Int, _ activity: String) { precondition(done <= total) }
    func keepPowered(for duration: Duration?) {}
    func reset() { card.losePower() }
}

/// libFuzzer runs on one thread.
private nonisolated(unsafe) let specimen: (passport: IssuedPassport, trust: TrustStore, files: DocumentFiles) = {
    guard let passport = try? PassportFactory.sample(),
        let trust = try? TrustStore(parsing: passport.csca.bytes, source: ""),
        let files = read(passport, trust: trust, meddling: [])?.files
    else { preconditionFailure("the sample passport cannot be read") }
    return (passport, trust, files)
}()

private func read(_ passport: IssuedPassport, trust: TrustStore, meddling: [UInt8]) -> Document? {
    try? Passport(line: MeddledPassport(passport.card, meddling))
        .read(password: passport.mrz.password, groups: nil, withCOM: false).conclusion(trust: trust)
}

/// However the answers are changed, what is read is the chip's own or nothing.
@Sendable func fuzzChipAnswers(_ bytes: [UInt8]) {
    guard let document = read(specimen.passport, trust: specimen.trust, meddling: bytes) else { return }
    precondition(document.files.allSatisfy { $0.key.isInMasterFile || $0.value == specimen.files[$0.key] })
}

/// Each parser on the raw input, and on a real file with the input spliced in.
@Sendable func fuzzDocumentFiles(_ bytes: [UInt8]) {
    guard bytes.count >= 3 else { return }
    let file = specimen.files.keys.sorted()[Int(bytes[0]) % specimen.files.count]
    var spliced = specimen.files[file] ?? []
    let start = (Int(bytes[1]) << 8 | Int(bytes[2])) % spliced.count
    spliced.replaceSubrange(start..<min(spliced.count, start + bytes.count - 3), with: bytes[3...])

    for candidate in [bytes, spliced] {
        _ = try? MRZ(dg1: candidate)
        _ = try? Picture(dg2: candidate)
        _ = try? SecurityInfos(dg14: candidate).chipAuthentication
        _ = try? ActiveAuthentication(dg15: candidate, hash: nil).verifies(bytes, of: [0])
    }
    let text = String(decoding: bytes, as: UTF8.self)
    _ = (
        try? MRZ(typed: text), try? Password.date(typed: text), try? Picture(bytes),
        try? TrustStore(parsing: bytes, source: "")
    )

    let document = try? Document(files: specimen.files.merging([file: spliced]) { $1 }, trust: specimen.trust)
    if case .dataGroup = file, spliced != specimen.files[file] {
        precondition(document?.verification.isAuthentic != true)
    }
}
