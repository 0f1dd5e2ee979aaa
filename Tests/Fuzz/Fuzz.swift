import Bytes
import JSON
import JSONRPC
import Posix
import SmartCard

/// The parsers that meet a host's or a card's bytes. `CARDPIPE_FUZZ` names the one to run; see Tests/Fuzz/run.
let targets: [String: @Sendable ([UInt8]) -> Void] = [
    "json": fuzzJSON, "framing": fuzzFraming, "tlv": fuzzTLV, "responses": fuzzCardResponses,
    "commands": fuzzCardCommands, "chip": fuzzChipAnswers, "documents": fuzzDocumentFiles, "trust": fuzzTrustFiles,
    "age": fuzzAge, "ssh": fuzzSSH, "ndef": fuzzNDEF, "tags": fuzzTagMemory, "keys": fuzzSecurityKey,
    "key-commands": fuzzSecurityKeyCommands, "accounts": fuzzAccounts, "key-texts": fuzzKeyTexts,
]

private let target = Process.environment("CARDPIPE_FUZZ").flatMap { targets[$0] }

@_silgen_name("LLVMFuzzerRunDriver")
private func runFuzzer(
    _ count: UnsafeMutablePointer<Int32>,
    _ arguments: UnsafeMutablePointer<UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>>,
    _ test: @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32
) -> Int32

/// SwiftPM 6.0 has no way to leave `main` to libFuzzer, so this hands over to it.
@main
enum Fuzzer {
    static func main() {
        var count = CommandLine.argc
        var arguments = CommandLine.unsafeArgv
        Process.exit(runFuzzer(&count, &arguments) { fuzz($0, $1) })
    }
}

/// Runs the target on one input. libFuzzer's own `main`, which is linked and never run, needs this name.
@_cdecl("LLVMFuzzerTestOneInput")
public func fuzz(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    guard let target else { preconditionFailure("set CARDPIPE_FUZZ to one of \(targets.keys.sorted())") }
    target(Array(UnsafeBufferPointer(start: start, count: count)))
    return 0
}

@Sendable private func fuzzJSON(_ bytes: [UInt8]) {
    guard let value = try? JSON(parsing: bytes[...]) else { return }
    precondition(value.encoded.allSatisfy { (0x20..<0x7F).contains($0) })
    precondition((try? JSON(parsing: value.encoded[...])) == value)
    _ = value.integer
    _ = value.array?.first?.string.flatMap(JSONPointer.init)?.value(in: value)
    _ = value.string.map { ($0.suggestion(from: ["ton.sign", ""]), Hex.decode($0)) }
}

/// The frames must not depend on where the reads end.
@Sendable private func fuzzFraming(_ bytes: [UInt8]) {
    func frames(readSize: Int) -> [FrameDecoder.Frame?] {
        var decoder = FrameDecoder(sizeLimit: 40)
        var frames: [FrameDecoder.Frame?] = []
        for piece in bytes.pieces(of: readSize) {
            var unread = piece[...]
            while let frame = decoder.next(from: &unread) { frames.append(frame) }
        }
        return frames + [decoder.finish()]
    }
    precondition(frames(readSize: Int(bytes.last ?? 0) % 16 + 1) == frames(readSize: 1 << 16))
}

@Sendable private func fuzzTLV(_ bytes: [UInt8]) {
    if let object = try? TLV(parsing: bytes) { precondition((try? TLV(parsing: object.encoded)) == object) }
    if let apdu = try? APDU(parsing: bytes) { precondition((try? APDU(parsing: apdu.encoded)) == apdu) }
}
