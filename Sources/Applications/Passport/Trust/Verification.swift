import LibCrypto

/// Whether a document's data, and its chip, are what their issuer made.
public struct Verification: Sendable {
    /// The result of Passive Authentication (Doc 9303-11, 5.1), from best to worst.
    public enum Passive: String, CaseIterable, Comparable, Sendable {
        /// A CSCA in trust vouches for every signed group that was read.
        case valid
        /// Anyone could have made the data.
        case untrusted
        /// The data was altered, or its signer is revoked.
        case invalid

        /// Whether the left is the better result.
        public static func < (left: Self, right: Self) -> Bool {
            allCases.firstIndex(of: left) ?? 0 < allCases.firstIndex(of: right) ?? 0
        }
    }

    /// Whether the chip has a private key that the issuer signed for.
    public enum Chip: String, CaseIterable, Sendable {
        /// It has proved that.
        case genuine
        /// The data may have been copied onto another chip.
        case unproven
        /// It should have given that proof, and did not.
        case failed
    }

    /// A finding, as the manual's page on passports lists them.
    public enum Code: String, CaseIterable, Sendable {
        case signatureInvalid, hashMismatch, essentialGroupUnsigned, signerRevoked
        case signerMissing, noTrustedIssuer, countryMismatch, notDocumentSigner, signatureUncheckable
        case chipAuthenticationFailed, activeAuthenticationFailed, chipMappingFailed, keyGroupWithheld
        case chipNotProven, chipKeyUnusable, groupUnsigned, groupUnreadable, groupMalformed, issuerUnknown,
            checkDigitWrong
        case documentExpired, signerExpired, issuerExpired, revocationListOverdue, accessDowngraded
        case chipNotChecked, chipProofUndeliverable, portraitMissing, documentTypeNotAllowed, revocationListUnverified
        case issuerRevoked

        var passive: Passive {
            switch self {
            case .signatureInvalid, .hashMismatch, .essentialGroupUnsigned, .signerRevoked, .issuerRevoked: .invalid
            case .signerMissing, .noTrustedIssuer, .countryMismatch, .notDocumentSigner, .signatureUncheckable:
                .untrusted
            default: .valid
            }
        }

        var failsChip: Bool {
            [.chipAuthenticationFailed, .activeAuthenticationFailed, .chipMappingFailed, .keyGroupWithheld].contains(
                self)
        }
    }

    /// One finding.
    public struct Reason: Equatable, Sendable {
        /// What was found.
        public let code: Code
        /// The same in words.
        public let message: String

        init(_ code: Code, _ message: String) {
            self.code = code
            self.message = message
        }
    }

    /// The holder of a certificate.
    public struct Party: Sendable {
        /// As RFC 4514 spells it.
        public let subject: String
        /// The certificate's.
        public let serialNumber: [UInt8]
        /// The certificate's fingerprint.
        public let sha256: [UInt8]

        init(_ certificate: Certificate) throws {
            subject = certificate.subject
            serialNumber = certificate.serialNumber
            sha256 = try Hash.sha256.digest(certificate.der)
        }
    }

    /// All findings, also those that leave the document authentic, such as its expiry.
    public internal(set) var reasons: [Reason] = []
    /// The SOD's Document Signer.
    public internal(set) var signer: Party?
    /// The CSCA in trust that issued the signer's certificate.
    public internal(set) var csca: Party?
    /// Whether a CRL in trust covers the signer.
    public internal(set) var isRevocationChecked = false
    /// Whether the chip has shown that it owns a key that the issuer signed.
    var hasChipProof = false

    /// Whether a trusted state signed this data.
    public var passive: Passive { reasons.map(\.code.passive).max() ?? .valid }

    /// Whether this is the chip that it was signed for.
    public var chip: Chip {
        if reasons.contains(where: \.code.failsChip) { return .failed }
        return hasChipProof && passive == .valid ? .genuine : .unproven
    }

    /// The data is valid, and the chip has neither failed nor dodged its proof.
    ///
    /// A chip that cannot take its proof has not failed it. But a copy would pretend just that.
    public var isAuthentic: Bool {
        let hasDodgedProof = !hasChipProof && reasons.contains { $0.code == .chipProofUndeliverable }
        return passive == .valid && chip != .failed && !hasDodgedProof
    }

    mutating func note(_ code: Code, _ message: String) {
        if !reasons.contains(Reason(code, message)) { reasons.append(Reason(code, message)) }
    }
}
