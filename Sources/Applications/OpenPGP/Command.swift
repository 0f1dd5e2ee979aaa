import Bytes
import SmartCard

/// Every command that cardpipe sends to an OpenPGP card, besides SELECT and VERIFY. None of them writes.
///
/// Clauses are those of the OpenPGP card specification 3.4.
enum Command {
    /// Application Related Data (4.4.1).
    static var applicationData: CardCommand { getData(0x6E) }
    /// PW Status Bytes, with the retry counter of PW1 (4.4.1).
    static var pwStatus: CardCommand { getData(0xC4) }
    /// KDF-DO (4.3.2).
    static var kdf: CardCommand { getData(0xF9) }

    /// User Interaction Flag (4.4.3.6).
    static func touchSetting(of role: KeyRole) -> CardCommand { getData(0xD6 + UInt8(role.index)) }

    /// GENERATE ASYMMETRIC KEY PAIR in its reading form (7.2.14). With P1 = 80 in place of 81, it would replace the key.
    static func publicKey(_ role: KeyRole, le: Int) -> CardCommand {
        CardCommand("READ_PUBLIC_KEY", ins: 0x47, p1: 0x81, data: role.controlReferenceTemplate, le: le)
    }

    /// The one operation that the card allows for this key.
    static func privateKeyOperation(_ role: KeyRole, on input: [UInt8], le: Int) -> CardCommand {
        switch role {
        case .sign: computeDigitalSignature(input, le: le)
        case .authenticate: internalAuthenticate(input, le: le)
        case .decrypt: decipher(peerKey: input, le: le)
        }
    }

    /// PSO: COMPUTE DIGITAL SIGNATURE (7.2.10).
    private static func computeDigitalSignature(_ input: [UInt8], le: Int) -> CardCommand {
        CardCommand("COMPUTE_SIGNATURE", ins: 0x2A, p1: 0x9E, p2: 0x9A, data: input, le: le)
    }

    /// INTERNAL AUTHENTICATE (7.2.13), which signs with the authentication key.
    private static func internalAuthenticate(_ input: [UInt8], le: Int) -> CardCommand {
        CardCommand("INTERNAL_AUTHENTICATE", ins: 0x88, data: input, le: le)
    }

    /// PSO: DECIPHER (7.2.11), for ECDH.
    private static func decipher(peerKey: [UInt8], le: Int) -> CardCommand {
        let cipherDO = TLV(0xA6, containing: [TLV(0x7F49, containing: [TLV(0x86, peerKey)])])
        return CardCommand("DECIPHER", ins: 0x2A, p1: 0x80, p2: 0x86, data: cipherDO.encoded, le: le)
    }

    /// GET DATA (7.2.6).
    private static func getData(_ tag: UInt8) -> CardCommand { CardCommand("GET_DATA", ins: 0xCA, p2: tag) }
}
