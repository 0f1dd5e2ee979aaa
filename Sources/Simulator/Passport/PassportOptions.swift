import Passport

/// How a virtual passport is made, and how it behaves.
package struct PassportOptions {
    package enum Access: String, CaseIterable, Sendable {
        case pace
        case bac
    }

    package enum ActiveKey: String, CaseIterable, Sendable {
        case ecdsa
        case rsa
        case none
    }

    package enum Portrait: String, CaseIterable, Sendable {
        case jpeg
        case jp2
    }

    /// What real chips and issuers have been seen to do. The manual describes each.
    package enum Quirk: String, CaseIterable, Sendable {
        case masterFileRefused, masterFileUnknown, cardAccessDeactivated, noShortFileIds, leRefused, keepsSession
        case paceOnly, paceBroken, wantsParameterId, severalPaceInfos, longNonce, bacWantsLeZero
        case leZeroRefused, noReadPastEnd, limit231, limit192, extendedRefused, bareStatus, shortAnswers
        case noChipAuthenticationInfo, twoChipKeys, longSignature, derSignature, cloned
        case masterFileBare, shortCommandsOnly, noCommandChaining, paceChainingRefused, signatureWantsExactLe
        case indefiniteLengths, oldContentType, signerRenamed, mixedHashes, explicitCurve, faceLengthOff, packedDates
    }

    package var access = Access.pace
    package var mapping = PACESuite.Mapping.generic
    /// For PACE and Chip Authentication. Nil is AES-128, or 3DES for a chip with BAC alone.
    package var cipher: Cipher?
    package var group = StandardGroup.brainpoolP256r1
    package var hasChipAuthentication = true
    package var activeKey = ActiveKey.ecdsa
    /// The longest answer that the chip announces and gives; nil for short ones only.
    package var extendedLength: Int?
    /// The size to fill DG2 up to.
    package var portraitGroupSize = 0
    package var portrait = Portrait.jpeg
    package var hasExpired = false
    package var quirks: Set<Quirk> = []
    /// With a SOD, these are all the chip's files. Without one, they join the generated files and are signed with them.
    package var files: LDSFiles = [:]

    package init() {}

    var sessionCipher: Cipher { cipher ?? (access == .bac ? .tripleDES : .aes128) }

    /// Nil without PACE, and for a combination that the standard rules out.
    package var suite: PACESuite? { access == .pace ? PACESuite(mapping, sessionCipher, group) : nil }

    func has(_ quirk: Quirk) -> Bool { quirks.contains(quirk) }
}
