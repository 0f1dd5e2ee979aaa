import Bytes
import LibCrypto
import Passport
import Simulator
import SmartCard
import Trust

/// A virtual passport, some of whose answers the input replaces.
private func meddled(_ card: VirtualCard, by bytes: [UInt8]) -> FuzzTransport {
    card.losePower()
    var input = ByteReader(bytes)
    return FuzzTransport(onReset: card.losePower) { command in
        var answer = card.answer(command)
        if let choice = try? input.byte(), choice < 64, let position = try? input.byte() {
            answer[Int(position) % answer.count] ^= choice
            if choice < 16 { answer = (try? input.bytes(Int(position) % 48)) ?? [] }
        }
        return answer
    }
}

/// Public-key work would take nearly all of a run's time. So this chip has BAC and no keys, and its SOD no certificate.
private struct Specimen {
    let passport: IssuedPassport
    let files: LDSFiles
    let sod: SecurityObject

    init() throws {
        var options = PassportOptions()
        options.access = .bac
        options.hasChipAuthentication = false
        options.activeKey = .none
        options.portrait = .jp2
        options.files = try read(PassportFactory.issue(options), groups: nil, meddling: []).files

        let message = try TLV(parsing: options.files[.sod] ?? []).child(0x30)
        let parts = try message.child(0xA0, 0x30).children.filter { $0.tag != 0xA0 }
        let bare = TLV.sequence(try message.child(0x06), TLV(0xA0, containing: [TLV(0x30, containing: parts)]))
        options.files[.sod] = TLV(0x77, containing: [bare]).encoded
        passport = try PassportFactory.issue(options)
        files = options.files
        sod = try SecurityObject(files[.sod] ?? [])
    }
}

/// libFuzzer runs on one thread.
private nonisolated(unsafe) let specimen: Specimen = {
    guard let specimen = try? Specimen() else { preconditionFailure("the specimen cannot be read") }
    return specimen
}()

private func read(_ passport: IssuedPassport, groups: Set<Int>?, meddling: [UInt8]) throws -> Document {
    try meddled(passport.card, by: meddling).run {
        try Passport(on: $0).read(password: passport.mrz.password, groups: groups)
    }
    .conclusion(trust: CSCAStore())
}

/// However the answers are changed, what is read is the chip's own or nothing.
@Sendable func fuzzChipAnswers(_ bytes: [UInt8]) {
    guard let document = try? read(specimen.passport, groups: [], meddling: bytes) else { return }
    precondition(document.files.allSatisfy { $0.key.isInMasterFile || $0.value == specimen.files[$0.key] })
}

/// `original` with all but the first two bytes of the input written over it, where those two say.
private func splice(_ bytes: ArraySlice<UInt8>, into original: [UInt8]) -> [UInt8] {
    var spliced = original
    let start = bytes.prefix(2).reduce(0) { $0 << 8 | Int($1) } % original.count
    spliced.replaceSubrange(start..<min(original.count, start + bytes.dropFirst(2).count), with: bytes.dropFirst(2))
    return spliced
}

/// Each parser on the raw input, and on a real file with the input spliced in.
@Sendable func fuzzDocumentFiles(_ bytes: [UInt8]) {
    let text = String(decoding: bytes, as: UTF8.self)
    _ = (try? MRZ(typed: text).birthDate, try? Password.date(typed: text), try? Picture(bytes))
    _ = (try? MRZ(dg1: bytes), try? Picture(dg2: bytes), try? SecurityInfos(dg14: bytes).chipAuthentication)
    _ = try? ActiveAuthentication(dg15: bytes, hash: nil).verifies(bytes, of: [0])

    let file = specimen.files.keys.sorted()[Int(bytes.first ?? 0) % specimen.files.count]
    let spliced = splice(bytes.dropFirst(), into: specimen.files[file] ?? [])
    guard file != .sod else {
        _ = try? SecurityObject(spliced)
        return
    }
    let files = specimen.files.merging([file: spliced]) { $1 }
    guard let document = try? Document(files: files, sod: specimen.sod, dg14: nil, trust: CSCAStore()) else { return }
    _ = (document.mrz.birthDate, document.mrz.expiryDate)
    precondition((document.verification.passive == .invalid) == (spliced != specimen.files[file]))
}

private let directory = Array(
    """
    version: 1
    # a comment
     that goes on

    dn: cn=a,o=crl,c=UT
    objectClass: cRLDistributionPoint
    certificateRevocationList;binary:: MAMCAQEw
     AwIBAQ==

    dn:: Y249Yg==
    changetype: add
    userCertificate;binary:: MCcwJQIBATAAMA0xCzAJBgNVBAYTAlVUMAAwDTELMAkGA1UEBhMCVVQ=

    """.utf8)

/// Line ends must not change what LDIF holds.
@Sendable func fuzzTrustFiles(_ bytes: [UInt8]) {
    func objects(in text: [UInt8]) -> [[UInt8]]? {
        var found: [[UInt8]] = []
        return (try? LDIF.objects(in: text) { found.append($0.der) }).map { found }
    }
    for text in [bytes, splice(bytes[...], into: directory)] {
        _ = try? TrustFile(parsing: text)
        let unix = text.filter { $0 != 0x0D }
        precondition(objects(in: unix) == objects(in: unix.flatMap { $0 == 0x0A ? [0x0D, 0x0A] : [$0] }))
    }
}
