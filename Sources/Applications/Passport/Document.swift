import Bytes
import LibCrypto
import Posix
import SmartCard

/// What a document's files say, and how far that can be believed. Making one is Passive Authentication.
public struct Document {
    /// What a server has asked a chip to sign, and what it was told that the chip answered.
    public struct Proof {
        let challenge: [UInt8]
        let signature: [UInt8]?

        /// The signature is nil if the chip gave none.
        public init(challenge: [UInt8], signature: [UInt8]?) {
            self.challenge = challenge
            self.signature = signature
        }
    }

    /// The bytes of all that was read.
    public let files: LDSFiles
    /// From DG1.
    public private(set) var mrz: MRZ
    /// From DG2.
    public private(set) var portrait: Picture?
    /// From DG7, DG11 and DG12.
    public private(set) var details = Details()
    /// The verdict. Nothing else here may be believed without it.
    public internal(set) var verification: Verification
    /// CardSecurity's content, and the findings about its signer.
    private(set) var cardSecurity: (signed: SignedData, findings: Verification)?
    /// Nil unless the SOD vouches for it.
    private var dg14: SecurityInfos?

    /// Verifies files without their chip. They must include the SOD and DG1.
    public init(files: LDSFiles, trust: CSCAStore, proof: Proof? = nil) throws {
        let sod = try SecurityObject(files[.sod] ?? [])
        try self.init(files: files, sod: sod, dg14: nil, trust: trust)
        if let proof, sod.lists(15) {
            try check(proof, under: sod)
        } else if sod.lists(14) || sod.lists(15) {
            verification.note(
                .chipNotChecked,
                "The chip has a key, and these files do not show that it was there. They may be a copy.")
        } else if proof != nil {
            verification.note(
                .chipNotProven, "The chip has no key with which to sign a challenge, so these files may be a copy.")
        }
    }

    /// For a reader, which has parsed the SOD and DG14 already.
    package init(files: LDSFiles, sod: SecurityObject, dg14: SecurityInfos?, trust: CSCAStore) throws {
        self.files = files
        self.dg14 = dg14
        guard let mrz = try? MRZ(dg1: files[.dataGroup(1)] ?? []) else { throw CardError.damaged("DG1") }
        self.mrz = mrz

        verification = try SignerCheck(sod.signedData, named: "SOD", for: mrz, trust: trust).findings
        if let signed = files[.cardSecurity].flatMap({ try? SignedData(der: $0) }) {
            let findings = try SignerCheck(signed, named: "CardSecurity", for: mrz, trust: trust).findings
            verification.reasons += findings.reasons.filter { $0.code == .signatureInvalid }
            cardSecurity = (signed, findings)
        }
        for group in [1, 2] where !sod.lists(group) {
            verification.note(
                .essentialGroupUnsigned, "The SOD does not list DG\(group), so anyone could have written it.")
        }
        for group in LDSFile.dataGroups {
            if let bytes = files[.dataGroup(group)] { try read(group, bytes, under: sod) }
        }
        for field in mrz.failedChecks {
            verification.note(.checkDigitWrong, "The MRZ's check digit of \(field) is wrong.")
        }
        self.mrz.fullDateOfBirth = details.texts[Details.fullDateOfBirth]
        if mrz.hasExpired { verification.note(.documentExpired, "The document has expired.") }
    }

    private mutating func read(_ group: Int, _ bytes: [UInt8], under sod: SecurityObject) throws {
        let file = LDSFile.dataGroup(group)
        var reader = ByteReader(bytes)
        guard (try? TLV(from: &reader)) != nil else { throw CardError.damaged(file.name) }

        let isSigned = try sod.vouches(for: group, bytes)
        if sod.lists(group), !isSigned {
            verification.note(.hashMismatch, "\(file.name) is not what its issuer signed.")
        }
        if !sod.lists(group), group > 2 {
            verification.note(.groupUnsigned, "The SOD does not list \(file.name), so it is unproven.")
        }
        do {
            switch group {
            case 2:
                portrait = try Picture(dg2: bytes)
                if portrait == nil { verification.note(.portraitMissing, "DG2 holds no image in JPEG or JPEG 2000.") }
            case 14 where isSigned && dg14 == nil: dg14 = try SecurityInfos(dg14: bytes)
            // What no signature covers must not stand beside what one does.
            case 7 where sod.lists(7), 11 where sod.lists(11), 12 where sod.lists(12):
                try details.add(file.content(of: bytes))
            default: break
            }
        } catch {
            // An altered file has its verdict already. A signed one that is needed and makes no sense can have none.
            if isSigned, group == 2 || group == 14 { throw CardError.damaged(file.name) }
            verification.note(.groupMalformed, "\(file.name) could not be decoded in full.")
        }
    }

    private mutating func check(_ proof: Proof, under sod: SecurityObject) throws {
        guard let dg15 = files[.dataGroup(15)] else {
            return verification.note(.keyGroupWithheld, "The SOD lists DG15, and the files lack it, as a copy's would.")
        }
        guard let signature = proof.signature, try sod.vouches(for: 15, dg15) else {
            return verification.note(
                .activeAuthenticationFailed,
                "The chip has not signed the challenge with its issuer's key: it may be a copy.")
        }
        guard let key = try? ActiveAuthentication(dg15: dg15, hash: dg14?.activeAuthenticationHash) else {
            return verification.note(.chipKeyUnusable, "DG15 has a key of a kind that cannot be used here.")
        }
        verification.hasChipProof = (try? key.verifies(signature, of: proof.challenge)) ?? false
        if !verification.hasChipProof {
            verification.note(
                .activeAuthenticationFailed,
                "The signature is not of this challenge by the key of DG15: it may be a copy's, or an old one.")
        }
    }
}

extension MRZ {
    package init(dg1: [UInt8]) throws { try self.init(LDSFile.dataGroup(1).content(of: dg1).child(0x5F1F).value) }
}
