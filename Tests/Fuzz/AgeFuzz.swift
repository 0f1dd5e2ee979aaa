import Bytes
import Encryption

private let plaintext = [UInt8](0..<40)
private let specimen = (try? Age.encrypt(plaintext, password: "p", workFactor: 1)) ?? []

/// The raw input, and a real file with the input spliced in: that one gives its plaintext only if it is unchanged.
@Sendable func fuzzAge(_ bytes: [UInt8]) {
    guard bytes.count >= 2 else { return }
    _ = (
        try? Age.decrypt(bytes, password: "p", workFactorLimit: 4), try? PEM.blocks(in: bytes),
        try? ECIES(ciphertext: bytes)
    )
    if let decoded = try? Base64.decode(bytes) { precondition(Base64.encode(decoded).utf8.elementsEqual(bytes)) }

    var spliced = specimen
    let start = Int(bytes[0]) % spliced.count
    spliced.replaceSubrange(start..<min(spliced.count, start + Int(bytes[1])), with: bytes[2...])
    let opened = try? Age.decrypt(spliced, password: "p", workFactorLimit: 4)
    precondition(opened == (spliced == specimen ? plaintext : nil))
}
