import LibCrypto

/// Whether a document's data, and its chip, are what their issuer made.
package struct Verification: Sendable {
    package enum Passive: String, CaseIterable, Comparable, Sendable {
        case valid
        case untrusted
        case invalid

        package static func < (left: Self, right: Self) -> Bool {
            allCases.firstIndex(of: left) ?? 0 < allCases.firstIndex(of: right) ?? 0
        }
    }

    package enum Chip: String, CaseIterable, Sendable {
        case genuine
        case unproven
        case failed
    }

    /// A finding. The codes are part of the wire contract.
    package enum Code: String, CaseIterable, Sendable {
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

    package struct Reason: Equatable, Sendable {
        package let code: Code
        package let message: String

        init(_ code: Code, _ message: String) {
            self.code = code
            self.message = message
        }
    }

    /// The holder of a certificate.
    package struct Party: Sendable {
        package let subject: String
        package let serialNumber: [UInt8]
        package let sha256: [UInt8]

        init(_ certificate: Certificate) throws {
            subject = certificate.subject
            serialNumber = certificate.serialNumber
            sha256 = try Hash.sha256.digest(certificate.der)
        }
    }

    package var reasons: [Reason] = []
    package var signer: Party?
    package var csca: Party?
    /// Whether a CRL in trust covers the signer.
    package var isRevocationChecked = false
    /// Whether the chip has shown that it owns a key that the issuer signed.
    var hasChipProof = false

    package var passive: Passive { reasons.map(\.code.passive).max() ?? .valid }

    package var chip: Chip {
        if reasons.contains(where: \.code.failsChip) { return .failed }
        return hasChipProof && passive == .valid ? .genuine : .unproven
    }

    /// A chip that cannot take its proof has not failed it. But a copy would pretend just that.
    package var isAuthentic: Bool {
        let hasDodgedProof = !hasChipProof && reasons.contains { $0.code == .chipProofUndeliverable }
        return passive == .valid && chip != .failed && !hasDodgedProof
    }

    mutating func note(_ code: Code, _ message: String) {
        if !reasons.contains(Reason(code, message)) { reasons.append(Reason(code, message)) }
    }
}
