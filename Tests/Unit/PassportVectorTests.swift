import Bytes
import JSON
import JSONRPC
import LibCrypto
import Simulator
import SmartCard
import Testing
import Trust

@testable import Passport

/// Plays the chip of a recording, and insists on its commands byte for byte.
private final class Recording: CardChannel {
    private(set) var steps: ArraySlice<JSON>

    init(_ steps: [JSON]) { self.steps = steps[...] }

    func transmit(_ command: CardCommand) throws -> ResponseAPDU {
        let step = try #require(steps.first)
        steps.removeFirst()
        #expect(command.bytes.hex == step.bytes("command")?.hex)
        return try ResponseAPDU(parsing: #require(step.bytes("response")))
    }

    /// Sends the plain form of the steps that are left.
    func finish(through channel: SecureChannel) throws {
        for step in steps {
            let answer = try channel.transmit(CardCommand("", #require(step.bytes("plainCommand"))))
            #expect(answer.encoded == step.bytes("plainResponse"))
        }
    }
}

extension RandomSource {
    /// Hands out those of the named values that the vector has, in order.
    fileprivate init(_ vector: JSON, _ names: String...) {
        var values = names.compactMap(vector.bytes)[...]
        self.init { _ in values.popFirst() ?? [] }
    }
}

extension JSON {
    fileprivate var cipher: Cipher { get throws { try #require(self["cipher"]?.string.flatMap(Cipher.init)) } }

    fileprivate var password: Password? {
        self["mrzInformation"]?.string.map { .mrzInformation(Array($0.utf8)) }
            ?? self["can"]?.string.map { .can(Array($0.utf8)) }
    }

    fileprivate var suite: PACESuite {
        get throws {
            let oid = OID(arcs: (self["oid"]?.string ?? "").split(separator: ".").compactMap { Int($0) })
            return try #require(PACESuite(oid: oid, parameterID: self["parameterId"]?.integer ?? -1))
        }
    }

    fileprivate var session: SecureMessaging {
        get throws {
            SecureMessaging(
                try cipher, encryptionKey: bytes("ksEnc") ?? [], macKey: bytes("ksMac") ?? [], counter: bytes("ssc"))
        }
    }
}

/// The worked examples of ICAO Doc 9303 and of the BSI, and recordings of libeac: for the reader and the chip apart.
@Suite(.enabled(if: SharedData.isThere)) struct PassportVectorTests {
    private static let paceFiles = [
        "icao-g1-pace-gm-ecdh", "icao-g2-pace-gm-dh", "icao-h1-pace-im-ecdh", "icao-h2-pace-im-dh", "icao-i-pace-cam",
        "bsi-eac-worked-example", "derived-pace-im", "libeac-pace-gm",
    ]
    private static let com = Hex.literal("60145F0104303130365F36063034303030305C026175")

    private func vector(_ name: String) throws -> JSON { try SharedData.json("emrtd/vectors/\(name).json") }

    /// A file's cases, with its common members in each.
    private func cases(_ name: String, except side: JSON? = nil) throws -> [JSON] {
        let file = try vector(name)
        let all = (file["cases"]?.array ?? [file]).map { JSON.object((file.object ?? [:]).merging($0.object ?? [:])) }
        let cases = all.filter { side == nil || $0["replayAs"] != side }
        try #require(!cases.isEmpty)
        return cases
    }

    private func play(_ steps: [JSON], to chip: PassportChip) throws {
        let card = try VirtualCard(chip)
        for step in steps {
            var expected = try #require(step.bytes("response"))
            // G.2's last answer also names a certificate authority, which this chip has none of.
            if expected.starts(with: [0x7C, 0x1B, 0x86]) {
                expected = [0x7C, 0x0A] + expected[2..<12] + [0x90, 0x00]
            }
            #expect(card.answer(try #require(step.bytes("command"))).hex == expected.hex)
        }
    }

    private func selectApplication(on chip: PassportChip) throws {
        _ = try chip.process(.select(Hex.literal("A0000002471001"), p2: 0x0C), tearing: false)
    }

    @Test func bacAsReader() throws {
        let vector = try vector("icao-d-bac-3des")
        let recording = Recording(vector.list("apdus"))
        let keys = try BAC.run(
            on: recording, password: #require(vector.password),
            random: RandomSource(vector, "inputs/rndIfd", "inputs/kIfd")
        )
        try recording.finish(through: SecureChannel(over: recording, keys: keys))
    }

    @Test func bacAsChip() throws {
        let vector = try vector("icao-d-bac-3des")
        let chip = PassportChip(
            PassportOptions(), files: [.com: Self.com],
            secrets: .init(passwords: [try #require(vector.password)], chipKey: try BigNumber([1])),
            random: RandomSource(vector, "inputs/rndIc", "inputs/kIc"))
        try selectApplication(on: chip)
        try play(vector.list("apdus"), to: chip)
    }

    @Test(arguments: paceFiles) func paceAsReader(name: String) throws {
        for vector in try cases(name, except: "chip") {
            // Some examples give a password key and no password, so they start after the announcement.
            let recording = Recording(Array(vector.list("apdus").dropFirst(vector.password == nil ? 1 : 0)))
            let entropy = RandomSource(
                vector, "inputs/terminalNonce", "inputs/terminalMappingPrivateKey", "inputs/terminalPrivateKey")
            let pace = PACE(try vector.suite, on: recording, random: entropy)
            let (keys, proof) =
                try vector.password.map { try pace.run(password: $0, namesGroup: false) }
                ?? pace.agree(passwordKey: vector.bytes("values/kPi") ?? [])
            try recording.finish(through: SecureChannel(over: recording, keys: keys))

            guard let info = vector.bytes("chipAuthenticationPublicKeyInfo") else { continue }
            let key = try #require(SecurityInfos(TLV(0x31, info)).chipKeys.first)
            #expect(proof?.fits(key) == true)
            #expect(proof?.fits(ChipKey(group: key.group, element: key.group.generator)) == false)
        }
    }

    @Test(arguments: paceFiles) func paceAsChip(name: String) throws {
        for vector in try cases(name, except: "terminal") {
            let suite = try vector.suite
            var options = PassportOptions()
            options.mapping = suite.mapping
            options.cipher = suite.cipher
            options.group = suite.group
            let key = try BigNumber(vector.bytes("inputs/chipStaticPrivateKey") ?? [1])
            let entropy = RandomSource(vector, "inputs/nonce", "inputs/chipMappingPrivateKey", "inputs/chipPrivateKey")
            let chip = PassportChip(
                options, files: [.com: Self.com],
                secrets: .init(passwords: vector.password.map { [$0] } ?? [], chipKey: key), random: entropy)
            if vector.password == nil {
                chip.pace = try ChipPACE(
                    suite, passwordKey: vector.bytes("values/kPi") ?? [], staticKey: key, hasLongNonce: false,
                    random: entropy)
            }
            try play(Array(vector.list("apdus").dropFirst(vector.password == nil ? 1 : 0)), to: chip)
        }
    }

    @Test func secureMessagingOnBothSides() throws {
        for vector in try cases("libeac-secure-messaging") {
            let recording = Recording(vector.list("apdus"))
            try recording.finish(through: SecureChannel(over: recording, keys: vector.session))
            var chip = try vector.session
            for step in vector.list("apdus") {
                let command = try chip.unprotect(APDU(parsing: step.bytes("command") ?? []))
                #expect(command.encoded == step.bytes("plainCommand"))
                let answer = try chip.protect(ResponseAPDU(parsing: step.bytes("plainResponse") ?? []), to: command.ins)
                #expect(answer.encoded == step.bytes("response"))
            }
        }
    }

    @Test func anyChangedByteEndsTheChannel() throws {
        let vector = try cases("libeac-secure-messaging")[1]
        let step = vector.list("apdus")[0]
        let answer = vector.list("apdus")[0].bytes("response") ?? []
        // The outer status, in the last two bytes, is not under the MAC and is not believed.
        for index in answer.indices.dropLast(2) {
            var changed = answer
            changed[index] ^= 1
            let recording = Recording([["command": step["command"], "response": .string(changed.hex)]])
            let channel = SecureChannel(over: recording, keys: try vector.session)
            #expect(throws: SecureChannel.Broken.self) {
                try channel.transmit(CardCommand("", step.bytes("plainCommand") ?? []))
            }
            #expect(channel.keys == nil)
        }
    }

    @Test func chipAuthenticationOnBothSides() throws {
        let key = try #require(
            SecurityInfos(dg14: SharedData.bytes("emrtd/samples/bsi-tr03105/DG14.bin")).chipKeys.first)
        for vector in try cases("derived-chip-authentication") {
            let before = try #require(vector["sessionBefore"]).session
            let recording = Recording(vector.list("apdus"))
            let channel = SecureChannel(over: recording, keys: before)
            try ChipAuthentication(key: key, cipher: vector.cipher, keyID: nil).run(
                on: channel, random: RandomSource(vector, "terminalPrivateKey"))
            try recording.finish(through: channel)

            var options = PassportOptions()
            options.cipher = try vector.cipher
            options.group = .brainpoolP224r1
            let chip = PassportChip(
                options, files: [.dataGroup(1): try SharedData.bytes("emrtd/samples/bsi-tr03105/DG1.bin")],
                secrets: .init(passwords: [], chipKey: try BigNumber(vector.bytes("chipPrivateKey") ?? [])))
            try selectApplication(on: chip)
            chip.session = before
            try play(vector.list("apdus"), to: chip)
        }
    }

    @Test func activeAuthentication() throws {
        for vector in try cases("derived-active-authentication") {
            let hash = try vector.bytes("activeAuthenticationInfo").map {
                try #require(SecurityInfos(TLV(0x31, $0)).activeAuthenticationHash)
            }
            let authentication = try ActiveAuthentication(dg15: vector.bytes("dg15") ?? [], hash: hash)
            for signature in ["signature", "signatureDer"].compactMap(vector.bytes) {
                #expect(
                    try authentication.verifies(signature, of: vector.bytes("challenge") ?? []) == vector["valid"]?.bool
                )
                #expect(try !authentication.verifies(signature, of: [1]))
            }
        }
        let example = try vector("icao-f-active-authentication")
        #expect(
            try ActiveAuthentication.block(
                example.bytes("representative") ?? [], signs: example.bytes("challenge") ?? []))
    }

    @Test func zones() throws {
        for vector in try cases("icao-d-mrz") {
            let mrz = try MRZ(Array(vector.list("lines").compactMap(\.string).joined().utf8))
            #expect(mrz.password == vector.password && mrz.documentNumber == vector["documentNumber"]?.string)
            #expect(
                mrz.failedChecks == (vector["compositePrinted"] == vector["compositeComputed"] ? [] : ["composite"]))
        }
    }

    @Test func domainParameters() throws {
        let groups = try vector("domain-parameters").list("groups")
        #expect(groups.count == StandardGroup.allCases.count)
        for expected in groups {
            let group = try #require(expected["id"]?.integer.flatMap(StandardGroup.init(id:))).load()
            #expect(
                try group.prime == BigNumber(expected.bytes("p") ?? [])
                    && group.generator == expected.bytes("generator"))
            #expect(try group.order == BigNumber(expected.bytes("order") ?? []))
            for outsider in [[], [0], [1], group.prime.bytes(), group.generator.dropLast() + [0]] as [[UInt8]] {
                #expect(throws: CryptoError.self) { try group.multiply(outsider, by: BigNumber([2])) }
            }
        }
    }

    @Test(arguments: [("ecdh", 13), ("dh", 0)]) func anIDCardsSecurityFiles(kind: String, group: Int) throws {
        let access = try SecurityInfos(TLV(parsing: SharedData.bytes("emrtd/samples/bsi-eac/CardAccess-\(kind).bin")))
        #expect(access.paceSuites.map(\.group.id) == [group])
        let security = try SignedData(der: SharedData.bytes("emrtd/samples/bsi-eac/CardSecurity-\(kind).bin"))
        let key = try #require(SecurityInfos(TLV(parsing: security.content)).chipKeys.first)
        #expect(
            security.signer().map(security.signature) == .good
                && (try? key.group.multiply(key.element, by: BigNumber([1]))) == key.element)
    }

    @Test func realCertificates() throws {
        let expected =
            try SharedData.json("emrtd/samples/expected.json").object?.members.filter { $0.value["issuerFile"] != nil }
            ?? []
        #expect(expected.count == 11)
        func certificate(_ path: String?) throws -> Certificate {
            try Certificate(der: SharedData.bytes("emrtd/samples/\(path ?? "")"))
        }
        for (path, facts) in expected {
            let issuer = try certificate(facts["issuerFile"]?.string)
            #expect(try certificate(path).signature(by: issuer) == .good && issuer.maySignCertificates, "\(path)")
        }
        #expect(try !certificate("csca/DE-masterlist-signer.der").maySignCertificates)
        let list = try TrustFile(parsing: SharedData.bytes("emrtd/samples/csca/DE-masterlist-2026-05-28.ml"))
        #expect(list.certificates.values.joined().count == 588)
    }
}
