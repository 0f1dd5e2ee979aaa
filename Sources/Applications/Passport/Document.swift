import Bytes
import Crypto
import Posix

/// What a document's files say, and how far that can be believed. Making one is Passive Authentication.
package struct Document {
    package let files: DocumentFiles
    package let mrz: MRZ
    package private(set) var portrait: Picture?
    package private(set) var details = Details()
    package internal(set) var verification = Verification()

    /// The files must include the SOD and DG1.
    package init(files: DocumentFiles, trust: TrustStore) throws {
        try self.init(files: files, sod: SecurityObject(files[.sod] ?? []), trust: trust)
    }

    /// For a reader, which has parsed the SOD and checked its signature already.
    init(files: DocumentFiles, sod: SecurityObject, trust: TrustStore) throws {
        self.files = files
        guard let mrz = try? MRZ(dg1: files[.dataGroup(1)] ?? []) else { throw PassportError.corrupt("DG1") }
        self.mrz = mrz

        verification.reasons = try judge(sod.signedData, named: "SOD", trust: trust)
        if let signed = files[.cardSecurity].flatMap({ try? SignedData(der: $0) }), signed.signer != nil,
            !signed.isIntact
        {
            verification.note(.signatureInvalid, "CardSecurity has been altered, or is not its signer's.")
        }
        for group in [1, 2] where !sod.lists(group) {
            verification.note(
                .essentialGroupUnsigned, "The SOD does not list DG\(group), so anyone could have written it.")
        }
        for group in DocumentFile.dataGroups {
            if let bytes = files[.dataGroup(group)] { try read(group, bytes, under: sod) }
        }
        for field in mrz.failedChecks {
            verification.note(.checkDigitWrong, "The MRZ's check digit of \(field) is wrong.")
        }
        if mrz.hasExpired { verification.note(.documentExpired, "The document has expired.") }
    }

    /// The findings about a signature, its signer, and the signer's right to sign for this document's state.
    func judge(_ signed: SignedData, named name: String, trust: TrustStore) throws -> [Verification.Reason] {
        var findings = Verification()
        guard let signer = signed.signer else {
            return [
                .init(.signerMissing, "The \(name) does not hold its signer's certificate, so it cannot be checked.")
            ]
        }
        if !signed.isIntact {
            findings.note(.signatureInvalid, "The \(name) has been altered, or is not its signer's.")
        }
        if !signer.isCurrent {
            findings.note(.signerExpired, "The signer's certificate is outside its period of validity.")
        }

        let standing: TrustStore.Standing
        do { standing = try trust.standing(of: signer) } catch is MalformedBytes {
            throw PassportError.corrupt("The \(name)")
        }
        let country = Countries.alpha2(of: mrz.issuer)
        if country == nil {
            findings.note(.issuerUnknown, "The issuer is no ISO 3166 state, so the CSCA's country was not checked.")
        }
        if standing.isRevoked { findings.note(.signerRevoked, "The CSCA has revoked the signer's certificate.") }
        if standing.hasOverdueList { findings.note(.revocationListOverdue, "The CSCA's CRL is past its next update.") }
        if standing.issuers.isEmpty {
            findings.note(
                .noTrustedIssuer,
                "No CSCA in trust has issued the signer's certificate. Add the issuer's, or a master list.")
        } else {
            if country != nil, country != standing.country {
                findings.note(.countryMismatch, "The signer belongs to another state than the document's issuer.")
            }
            if !standing.issuers.contains(where: \.isCurrent) {
                findings.note(.issuerExpired, "The CSCA's certificate is outside its period of validity.")
            }
        }
        return findings.reasons
    }

    private mutating func read(_ group: Int, _ bytes: [UInt8], under sod: SecurityObject) throws {
        let file = DocumentFile.dataGroup(group)
        var reader = ByteReader(bytes)
        guard (try? TLV(from: &reader)) != nil else { throw PassportError.corrupt(file.name) }

        let isSigned = try sod.vouches(for: group, bytes)
        if sod.lists(group), !isSigned {
            verification.note(.hashMismatch, "\(file.name) is not what its issuer signed.")
        }
        if !sod.lists(group), group > 2 {
            verification.note(.groupUnsigned, "The SOD does not list \(file.name), so it is unproven.")
        }
        do {
            switch group {
            case 2: portrait = try Picture(dg2: bytes)
            case 14: _ = try SecurityInfos(dg14: bytes)
            // What no signature covers must not stand beside what one does.
            case 7 where sod.lists(7), 11 where sod.lists(11), 12 where sod.lists(12):
                try details.add(file.content(of: bytes))
            default: break
            }
        } catch {
            // An altered file has its verdict already. A signed one that is needed and makes no sense can have none.
            if isSigned, group == 2 || group == 14 { throw PassportError.corrupt(file.name) }
            verification.note(.groupMalformed, "\(file.name) could not be decoded in full.")
        }
    }
}

extension MRZ {
    package init(dg1: [UInt8]) throws { try self.init(DocumentFile.dataGroup(1).content(of: dg1).child(0x5F1F).value) }

    /// The zone has no century. Chips came after 1998, and no document is good for fifty years.
    fileprivate var hasExpired: Bool {
        Int(dateOfExpiry).map { (dateOfExpiry >= "98" ? 19_000_000 : 20_000_000) + $0 < todayAsNumber() } ?? false
    }
}
