import Bytes
import LibCrypto
import Passport

/// A virtual passport, with what its holder can read off it and the certificate of the state that made it up.
package struct IssuedPassport {
    package let card: VirtualCard
    package let mrz: MRZ
    package let can: String
    package let csca: PEM
}

/// Issues passports of Utopia, ICAO's state for specimens, each under a CSCA of its own.
package struct PassportFactory {
    private let options: PassportOptions
    /// All keys but RSA ones follow from this.
    private let random: [UInt8]

    private static var sampleFactory: Self {
        Self(options: PassportOptions(), random: Array("cardpipe sample passport".utf8))
    }

    /// The sample's authority, for a fraction of the work of the whole passport.
    package static let sampleCSCA = Result { PEM("CERTIFICATE", try sampleFactory.authority().certificate.der) }

    /// The same document number, CAN and keys in every process.
    package static func sample() throws -> IssuedPassport {
        try sampleFactory.issue(number: "CP1234567", can: "123456")
    }

    package static func issue(_ options: PassportOptions) throws -> IssuedPassport {
        func digits(_ count: Int) throws -> String { try randomBytes(count).map { String($0 % 10) }.joined() }
        return try PassportFactory(options: options, random: randomBytes(32)).issue(
            number: "CP" + digits(7), can: digits(6))
    }

    private func issue(number: String, can: String) throws -> IssuedPassport {
        let authority = try authority()
        let group = try options.group.load()
        let activeKey = try activeKey("AA")

        var files = options.files
        if files[.sod] == nil {
            let infos = try securityInfos(group: group)
            files.merge(SpecimenHolder(options: options).files(number: number)) { given, _ in given }
            if !infos.isEmpty {
                files[.dataGroup(14), default: []].fill(TLV(0x6E, containing: [TLV(0x31, containing: infos)]))
            }
            if let activeKey { files[.dataGroup(15), default: []].fill(TLV(0x6F, try activeKey.publicKey.spki)) }
            try sign(&files, authority: authority, group: group)
        }
        if options.suite != nil { files[.cardAccess, default: []].fill(TLV(0x31, containing: paceInfos)) }
        files[.capabilities] = options.extendedLength.map {
            TLV(0x47, [0x94, 0x01, 0xE0]).encoded + TLV(0x7F66, containing: [.integer($0), .integer($0)]).encoded
        }

        let mrz = try MRZ(dg1: files[.dataGroup(1)] ?? [])
        let isCopy = options.has(.cloned)
        let secrets = PassportChip.Secrets(
            passwords: [mrz.password, .can(Array(can.utf8))], chipKey: try scalar(isCopy ? "copy" : "CA", in: group),
            activeKey: isCopy ? try self.activeKey("copy") : activeKey)
        return IssuedPassport(
            card: try VirtualCard(PassportChip(options, files: files, secrets: secrets)), mrz: mrz, can: can,
            csca: PEM("CERTIFICATE", try authority.certificate.der))
    }

    // MARK: Keys

    private func authority() throws -> (certificate: Certificate, key: PrivateKey) {
        let key = try key("CSCA")
        return (try Certificate(country: "UT", name: "cardpipe virtual CSCA", key: key), key)
    }

    private func scalar(_ purpose: String, in group: any Group) throws -> BigNumber {
        try BigNumber(Hash.sha512.hmac(Array(purpose.utf8), key: random)) % group.order
    }

    private func key(_ purpose: String) throws -> PrivateKey {
        let curve = StandardGroup.brainpoolP256r1
        return try PrivateKey(
            curve: curve.opensslName, scalar: scalar(purpose, in: curve.load()).bytes(width: 32),
            spellsCurveOut: options.has(.explicitCurve))
    }

    private func activeKey(_ purpose: String) throws -> PrivateKey? {
        if options.has(.longSignature) { return try .rsa(bits: 2048) }
        switch options.activeKey {
        case .ecdsa: return try key(purpose)
        case .rsa: return try .rsa(bits: 1024)
        case .none: return nil
        }
    }

    // MARK: Security infos

    private var paceInfos: [TLV] {
        // The decoy ranks below any other suite, so a reader must say which it has chosen.
        let decoy = options.has(.severalPaceInfos) ? PACESuite(.generic, .tripleDES, .modp1024With160) : nil
        return [decoy, options.suite].compactMap {
            $0.map { .sequence(.oid($0.oid), .integer(2), .integer($0.group.id)) }
        }
    }

    /// The chip authentication mapping finds its key by the number of the group (Doc 9303-11, 4.4.3.5).
    private var chipKeyID: Int? {
        options.has(.twoChipKeys) || options.suite?.mapping == .chipAuthentication ? options.group.id : nil
    }

    private func chipKeyInfos(group: any Group) throws -> [TLV] {
        let keys: [(purpose: String, id: Int?)] =
            (options.has(.twoChipKeys) ? [("spare", 99)] : []) + [("CA", chipKeyID)]
        return try keys.map { purpose, id in
            let element = try group.multiply(group.generator, by: scalar(purpose, in: group))
            // Readers of the chip authentication mapping, such as gmrtd, want its group named by its standardized id.
            let isNamed = options.suite?.mapping == .chipAuthentication
            let algorithm: TLV =
                isNamed
                ? .sequence(.oid(.bsi + [1, 2]), .integer(options.group.id))
                : options.group.isCurve
                    ? try TLV(
                        parsing: PrivateKey(curve: options.group.opensslName, scalar: [1], spellsCurveOut: true)
                            .publicKey
                            .spki
                    ).child(0x30)
                    : .sequence(
                        .oid([1, 2, 840, 10_046, 2, 1]),
                        .sequence(
                            .unsignedInteger(group.prime.bytes()), .unsignedInteger(group.generator),
                            .unsignedInteger(group.order.bytes())))
            let key = TLV(0x03, [0] + (options.group.isCurve ? element : TLV.unsignedInteger(element).encoded))
            return .sequence(
                .oid(.bsi + [2, 2, 1, options.group.isCurve ? 2 : 1]), .sequence(algorithm, key), id.map(TLV.integer))
        }
    }

    private func securityInfos(group: any Group) throws -> [TLV] {
        var infos = paceInfos
        if options.hasChipAuthentication {
            infos += try chipKeyInfos(group: group)
            let oid = ChipAuthentication.oid(isCurve: options.group.isCurve, options.sessionCipher)
            let keyID = chipKeyID.map(TLV.integer)
            if !options.has(.noChipAuthenticationInfo) { infos.append(.sequence(.oid(oid), .integer(1), keyID)) }
        }
        if options.activeKey == .ecdsa {
            infos.append(.sequence(.oid(.icao + [5]), .integer(1), .oid(.bsi + [1, 1, 4, 1, 3])))
        }
        return infos
    }

    // MARK: Signing

    private func sign(
        _ files: inout LDSFiles, authority: (certificate: Certificate, key: PrivateKey), group: any Group
    ) throws {
        let key = try key("DS")
        let signer = try Certificate(
            country: "UT", name: "cardpipe virtual document signer", key: key, issuer: authority)
        let named =
            options.has(.signerRenamed) ? try Certificate(country: "UT", name: "spelt otherwise", key: key) : signer
        let (signatureHash, groupHash) = options.has(.mixedHashes) ? (Hash.sha512, Hash.sha224) : (.sha256, .sha256)
        func sign(_ content: TLV, as type: OID) throws -> TLV {
            try TLV(
                parsing: SignedData.sign(
                    content.encoded, type: type, hash: signatureHash, signer: named, key: key, enclosed: signer))
        }

        let groups = LDSFile.dataGroups.compactMap { number in
            files[.dataGroup(number)].map { (number: number, bytes: $0) }
        }
        let hashes = try groups.map { TLV.sequence(.integer($0.number), TLV(0x04, try groupHash.digest($0.bytes))) }
        let sod = try sign(
            .sequence(.integer(0), .sequence(.oid(groupHash.oid)), TLV(0x30, containing: hashes)),
            as: options.has(.oldContentType) ? [1, 3, 27, 1, 1, 1] : SecurityObject.contentType)
        files[.sod] =
            TLV(0x77, options.has(.indefiniteLengths) ? [0x30, 0x80] + sod.value + [0, 0] : sod.encoded).encoded

        let tags = groups.map { UInt8(LDSFile.dataGroup($0.number).tag) }
        files[.com, default: []].fill(
            TLV(
                0x60, containing: [TLV(0x5F01, Array("0107".utf8)), TLV(0x5F36, Array("040000".utf8)), TLV(0x5C, tags)])
        )
        if options.suite?.mapping == .chipAuthentication {
            let infos = TLV(0x31, containing: paceInfos + (try chipKeyInfos(group: group)))
            files[.cardSecurity, default: []].fill(try sign(infos, as: .bsi + [3, 2, 1]))
        }
    }
}

extension [UInt8] {
    /// A file that the host has given stays as it is.
    fileprivate mutating func fill(_ content: TLV) { if isEmpty { self = content.encoded } }
}
