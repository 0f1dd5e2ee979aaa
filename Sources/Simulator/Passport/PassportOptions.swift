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
        /// It answers 6A86 or 6D00 to the selection of its master file.
        case masterFileRefused, masterFileUnknown
        /// It starts in its application, and selects its master file only by a bare 00A4000C.
        case masterFileBare
        /// It refuses every extended length; refuses a command in pieces.
        case shortCommandsOnly, noCommandChaining
        /// It answers 6884 to PACE's chaining bit.
        case paceChainingRefused
        /// It answers Active Authentication with 6Cxx, until Le is the signature's length.
        case signatureWantsExactLe
        /// It answers 6283 for CardAccess.
        case cardAccessDeactivated
        /// It reads only selected files.
        case noShortFileIds
        /// It refuses SELECT and MSE with an Le.
        case leRefused
        /// It refuses BAC; offers PACE and refuses it.
        case paceOnly, paceBroken
        /// It must be told PACE's group, with one suite on offer or two.
        case wantsParameterId, severalPaceInfos
        /// It sends a nonce of 32 bytes.
        case longNonce
        /// It refuses BAC with an Le of 28.
        case bacWantsLeZero
        /// It answers a large read with a bare 6B00, and drops the session.
        case leZeroRefused
        /// It answers 6282, and no data, to a read past a file's end.
        case noReadPastEnd
        /// It answers a longer read with 6CE7; with 6700.
        case limit231, limit192
        /// It answers an extended read with a bare 6700, and drops the session.
        case extendedRefused
        /// It refuses DG2's short file id with a status that has no MAC.
        case bareStatus
        /// It answers plain commands with 6987 until it is reset, once it has had a secure session.
        case keepsSession
        /// It gives fewer bytes than asked for.
        case shortAnswers
        /// It has a key in DG14 and names no cipher; has two keys on one curve.
        case noChipAuthenticationInfo, twoChipKeys
        /// It signs with RSA-2048, cut short in a short answer; signs ECDSA in DER.
        case longSignature, derSignature
        /// It lacks its private keys.
        case cloned
        /// It has a SOD in BER; with an old OID.
        case indefiniteLengths, oldContentType
        /// It names the signer unlike its certificate; uses three hashes.
        case signerRenamed, mixedHashes
        /// It spells the curve out in its certificates.
        case explicitCurve
        /// It gets a length in DG2 wrong; has dates in BCD.
        case faceLengthOff, packedDates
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
