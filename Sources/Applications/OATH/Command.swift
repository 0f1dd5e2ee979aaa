import Bytes
import Crypto
import SmartCard

/// Every command of Yubico's OATH protocol that cardpipe can send, besides SELECT. Only the last two write.
enum Command {
    static let hashCodes: [Hash: UInt8] = [.sha1: 1, .sha256: 2, .sha512: 3]

    static var list: Transmission { command("LIST", ins: 0xA1, []) }

    static func unlock(proof: [UInt8], challenge: [UInt8]) -> Transmission {
        command("VALIDATE", ins: 0xA3, TLV(0x75, proof).encoded + TLV(0x74, challenge).encoded)
    }

    /// It passes over HOTP and touch accounts.
    static func calculateAll(at time: Int) -> Transmission {
        command("CALCULATE_ALL", ins: 0xA4, p2: 1, TLV(0x74, (time / Account.usualPeriod).bigEndianBytes(8)).encoded)
    }

    static func calculate(_ account: Account, at time: Int) -> Transmission {
        let challenge = TLV(0x74, account.period.map { (time / $0).bigEndianBytes(8) } ?? [])
        var command = command("CALCULATE", ins: 0xA2, p2: 1, TLV(0x71, account.rawName).encoded + challenge.encoded)
        if account.kind == .hotp { command.effect = .lasting }
        return command
    }

    static func put(_ enrolment: Enrolment, needsTouch: Bool) throws -> Transmission {
        // As HMAC itself would shorten and pad its key. A key takes no longer one, and no shorter.
        let blockSize = enrolment.hash == .sha512 ? 128 : 64
        let secret = enrolment.secret.count > blockSize ? try enrolment.hash.digest(enrolment.secret) : enrolment.secret
        let padded = secret + repeatElement(0, count: max(0, 14 - secret.count))
        let kind = enrolment.account.kind.code | hashCodes[enrolment.hash, default: 0]
        var data =
            TLV(0x71, enrolment.account.rawName).encoded + TLV(0x73, [kind, UInt8(enrolment.digits)] + padded).encoded
        // This one tag has no length.
        if needsTouch { data += [0x78, 0x02] }
        if enrolment.counter > 0 { data += TLV(0x7A, enrolment.counter.bigEndianBytes(4)).encoded }
        return Transmission("PUT", ins: 0x01, data: data, le: nil, effect: .lasting)
    }

    static func delete(_ account: Account) -> Transmission {
        Transmission("DELETE", ins: 0x02, data: TLV(0x71, account.rawName).encoded, le: nil, effect: .lasting)
    }

    private static func command(_ name: String, ins: UInt8, p2: UInt8 = 0, _ data: [UInt8]) -> Transmission {
        var command = Transmission(name, ins: ins, p2: p2, data: data)
        command.fetchInstruction = 0xA5
        return command
    }
}
