import Bytes
import LibCrypto
import SmartCard
import Trust

/// Judges a signature, its signer, and the signer's right to sign a document of this state and type.
struct SignerCheck {
    private(set) var findings = Verification()
    private let mrz: MRZ

    /// `name` is the signed file's.
    init(_ signed: SignedData, named name: String, for mrz: MRZ, trust: CSCAStore) throws {
        self.mrz = mrz
        guard let signer = signed.signer(orElse: trust.certificates) else {
            findings.note(
                .signerMissing, "Neither the \(name) nor trust holds its signer's certificate, so it cannot be checked."
            )
            return
        }
        guard let fields = try? X509Fields(TLV(parsing: signer.der)) else { throw CardError.damaged("The \(name)") }
        findings.signer = try Verification.Party(signer)
        switch signed.signature(by: signer) {
        case .good: break
        case .bad: findings.note(.signatureInvalid, "The \(name) has been altered, or is not its signer's.")
        case .refused: noteRefusal(of: "The \(name)'s signature")
        }
        judgeCertificate(of: signer)
        try judgeIssuer(of: signer, in: trust.state(fields.issuerCountry))
    }

    private mutating func judgeCertificate(of signer: Certificate) {
        if !signer.isCurrent {
            findings.note(.signerExpired, "The signer's certificate is outside its period of validity.")
        }
        if let objection = signer.objectionToSigningDocuments {
            findings.note(.notDocumentSigner, "The signer's certificate \(objection).")
        }
        if !signer.maySign(documentType: mrz.type) {
            findings.note(.documentTypeNotAllowed, "The signer's certificate is limited to other types of document.")
        }
    }

    private mutating func judgeIssuer(of signer: Certificate, in state: StateTrust) throws {
        let country = Countries.alpha2(of: mrz.issuer)
        if country == nil {
            findings.note(.issuerUnknown, "The issuer is no ISO 3166 state, so the CSCA's country was not checked.")
        }
        // A signer's own certificate in trust is no root, even if it has signed itself.
        let checks = state.authorities.filter {
            !($0.saysItIsAuthority == false && $0.sharesNameOrKey(with: signer))
        }
        .map { (authority: $0, result: signer.signature(by: $0)) }
        let issuers = checks.filter { $0.result == .good }.map(\.authority)
        // One key may have a root and a link certificate, and both may have been renewed.
        func rank(_ issuer: Certificate) -> Int { (issuer.isCurrent ? 2 : 0) + (issuer.names(issuer) ? 1 : 0) }
        let unrevoked = issuers.filter { !state.isRevoked(authority: $0) }
        guard let issuer = (unrevoked.isEmpty ? issuers : unrevoked).max(by: { rank($0) < rank($1) }) else {
            guard !checks.contains(where: { $0.result == .refused }) else {
                return noteRefusal(of: "The signer's certificate")
            }
            return findings.note(
                .noTrustedIssuer,
                "No CSCA in trust has issued the signer's certificate. Add the issuer's, or a master list.")
        }
        findings.csca = try Verification.Party(issuer)
        if country != nil, country != state.country {
            findings.note(.countryMismatch, "The signer belongs to another state than the document's issuer.")
        }
        if unrevoked.isEmpty {
            findings.note(
                .issuerRevoked, "The state has revoked the certificate through which the signer's CSCA is in trust.")
        }
        if !issuer.isCurrent {
            findings.note(.issuerExpired, "The CSCA's certificate is outside its period of validity.")
        }

        let revocation = state.revocation(of: signer, issuedBy: issuers)
        findings.isRevocationChecked = revocation.isChecked
        if revocation.isRevoked { findings.note(.signerRevoked, "The CSCA has revoked the signer's certificate.") }
        if revocation.isOverdue { findings.note(.revocationListOverdue, "The CSCA's CRL is past its next update.") }
        if let doubt = revocation.doubt, !revocation.isRevoked {
            findings.note(.revocationListUnverified, "A CRL lists the signer's serial number. \(doubt)")
        }
    }

    private mutating func noteRefusal(of what: String) {
        findings.note(.signatureUncheckable, "\(what) cannot be checked: this machine's OpenSSL refuses its algorithm.")
    }
}
