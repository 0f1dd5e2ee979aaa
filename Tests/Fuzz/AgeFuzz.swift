import Bytes
import Encryption

private let plaintext = [UInt8](0..<40)
private let specimen = (try? Age.encrypt(plaintext, password: "p", workFactor: 1)) ?? []

/// The raw input, and a real file with the input spliced in: that one gives its plaintext only if it is unchanged.
@Sendable func fuzzAge(_ bytes: [UInt8]) {
    guard bytes.count >= 2 else { return }
    _ = (
        try? Age.decrypt(AgeFile(bytes), password: "p", workFactorLimit: 4), try? PEM.blocks(in: bytes),
        try? ECIES(ciphertext: bytes)
    )
    var lines = bytes.split(separator: 0x0A, omittingEmptySubsequences: false)[...]
    if let stanza = try? Stanza(readingLines: { lines.popFirst() }) {
        precondition((bytes + [0x0A]).starts(with: stanza.encoded))
    }
    for size in [32, 33] {
        let words = [bytes.prefix(4), bytes.suffix(65), bytes.suffix(32)].map {
            Base64.encode(Array($0), padded: false)
        }
        let body = Array(bytes.prefix(32))
        let stanzas = [Stanza("X25519", [words[2]], body: body), Stanza("p256tag", Array(words[..<2]), body: body)]
        _ = try? AgeRecipient(bytes: Array(bytes.prefix(size)))?.candidates(among: stanzas)
    }
    _ = try? Bech32(parsing: String(decoding: bytes, as: UTF8.self))
    let identity = Bech32(prefix: "age-plugin-cardpipe-", bytes: bytes)
    precondition((try? Bech32(parsing: identity.text)) == identity)
    _ = try? AgeIdentity(parsing: identity.text)
    if let decoded = try? Base64.decode(bytes) { precondition(Base64.encode(decoded).utf8.elementsEqual(bytes)) }

    var spliced = specimen
    let start = Int(bytes[0]) % spliced.count
    spliced.replaceSubrange(start..<min(spliced.count, start + Int(bytes[1])), with: bytes[2...])
    let opened = try? Age.decrypt(AgeFile(spliced), password: "p", workFactorLimit: 4)
    precondition(opened == (spliced == specimen ? plaintext : nil))
}
