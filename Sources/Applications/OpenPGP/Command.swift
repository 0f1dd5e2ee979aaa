import Bytes
import SmartCard

/// Every OpenPGP command that cardpipe can send, besides SELECT and the PIN guard's VERIFY. None of them writes.
enum Command {
    static var applicationData: CardCommand { read(object: 0x6E) }
    static var pinStatus: CardCommand { read(object: 0xC4) }
    static var kdf: CardCommand { read(object: 0xF9) }

    /// With P1 = 80 in place of 81, this would replace the key.
    static func publicKey(_ role: KeyRole, le: Int) -> CardCommand {
        CardCommand("READ_PUBLIC_KEY", ins: 0x47, p1: 0x81, data: role.template, le: le)
    }

    static func use(_ role: KeyRole, on input: [UInt8], le: Int) -> CardCommand {
        switch role {
        case .sign: CardCommand("COMPUTE_SIGNATURE", ins: 0x2A, p1: 0x9E, p2: 0x9A, data: input, le: le)
        case .authenticate: CardCommand("INTERNAL_AUTHENTICATE", ins: 0x88, data: input, le: le)
        case .decrypt:
            CardCommand(
                "DECIPHER", ins: 0x2A, p1: 0x80, p2: 0x86,
                data: TLV(0xA6, containing: [TLV(0x7F49, containing: [TLV(0x86, input)])]).encoded, le: le)
        }
    }

    private static func read(object: UInt8) -> CardCommand { CardCommand("GET_DATA", ins: 0xCA, p2: object) }
}
