import Bytes
import LibCrypto
import SmartCard

/// Every command of Yubico's OATH protocol that cardpipe can send, besides SELECT. Only the last two write.
enum Command {
    static let hashCodes: [Hash: UInt8] = [.sha1: 1, .sha256: 2, .sha512: 3]

    /// With properties, a Nitrokey adds a byte to each name.
    static func list(withProperties: Bool) -> CardCommand { listing("LIST", ins: 0xA1, withProperties ? [1] : []) }

    static func unlock(proof: [UInt8], challenge: [UInt8]) -> CardCommand {
        command("VALIDATE", ins: 0xA3, TLV(0x75, proof).encoded + TLV(0x74, challenge).encoded)
    }

    /// It passes over HOTP and touch accounts.
    static func calculateAll(at time: Int) -> CardCommand {
        listing("CALCULATE_ALL", ins: 0xA4, p2: 1, TLV(0x74, (time / Credential.usualPeriod).bigEndianBytes(8)).encoded)
    }

    static func calculate(_ credential: Credential, at time: Int, isTruncated: Bool) -> CardCommand {
        let challenge = TLV(0x74, credential.period.map { (time / $0).bigEndianBytes(8) } ?? [])
        var command = command(
            "CALCULATE", ins: 0xA2, p2: isTruncated ? 1 : 0, TLV(0x71, credential.rawName).encoded + challenge.encoded)
        if credential.kind == .hotp { command.effect = .persistent }
        return command
    }

    static func put(_ template: CredentialTemplate, needsTouch: Bool) throws -> CardCommand {
        // As HMAC itself would shorten and pad its key. A key takes no longer one, and no shorter.
        let blockSize = template.hash == .sha512 ? 128 : 64
        let secret = template.secret.count > blockSize ? try template.hash.digest(template.secret) : template.secret
        let padded = secret + repeatElement(0, count: max(0, 14 - secret.count))
        let kind = template.credential.kind.code | hashCodes[template.hash, default: 0]
        var data =
            TLV(0x71, template.credential.rawName).encoded + TLV(0x73, [kind, UInt8(template.digits)] + padded).encoded
        // This one tag has no length.
        if needsTouch { data += [0x78, 0x02] }
        if template.counter > 0 { data += TLV(0x7A, template.counter.bigEndianBytes(4)).encoded }
        return CardCommand("PUT", ins: 0x01, data: data, le: nil, effect: .persistent)
    }

    static func delete(_ credential: Credential) -> CardCommand {
        CardCommand("DELETE", ins: 0x02, data: TLV(0x71, credential.rawName).encoded, le: nil, effect: .persistent)
    }

    /// A CanoKey ends a page that is exactly full as if it were the last. Asking again harms no other key.
    private static func listing(_ name: String, ins: UInt8, p2: UInt8 = 0, _ data: [UInt8]) -> CardCommand {
        var command = command(name, ins: ins, p2: p2, data)
        command.asksAgainAfterFullResponse = true
        return command
    }

    private static func command(_ name: String, ins: UInt8, p2: UInt8 = 0, _ data: [UInt8]) -> CardCommand {
        var command = CardCommand(name, ins: ins, p2: p2, data: data)
        // SEND REMAINING.
        command.getResponseINS = 0xA5
        return command
    }
}
