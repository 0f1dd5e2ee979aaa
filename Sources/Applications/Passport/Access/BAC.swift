import Bytes
import LibCrypto
import SmartCard

/// Basic Access Control (Doc 9303-11, 4.3). Each side sends both nonces and half a key under the document's keys.
package struct BAC {
    private let keys: SecureMessaging

    package init(_ password: Password) throws {
        keys = try SecureMessaging(.tripleDES, secret: Array(password.encoded().prefix(16)))
    }

    /// One side's message, from its nonce RND, the other side's, and its half K of the key seed.
    package func seal(own: [UInt8], other: [UInt8], half: [UInt8]) throws -> [UInt8] {
        let cryptogram = try keys.encryption.encrypt(own + other + half)
        return cryptogram + (try keys.mac(keys.cipher.pad(cryptogram)))
    }

    /// The other side's nonce and half; nil unless the MAC is right and it answers the nonce `own`.
    package func open(_ message: [UInt8], own: [UInt8]) throws -> (other: [UInt8], half: [UInt8])? {
        let cryptogram = Array(message.prefix(32))
        guard message.count == 40, constantTimeEqual(message.suffix(8), try keys.mac(keys.cipher.pad(cryptogram)))
        else {
            return nil
        }
        let plain = try keys.encryption.decrypt(cryptogram)
        return constantTimeEqual(Array(plain[8..<16]), own) ? (Array(plain[..<8]), Array(plain[16...])) : nil
    }

    package static func session(chipNonce: [UInt8], readerNonce: [UInt8], halves: ([UInt8], [UInt8])) throws
        -> SecureMessaging
    {
        try SecureMessaging(
            .tripleDES, secret: zip(halves.0, halves.1).map(^), counter: chipNonce.suffix(4) + readerNonce.suffix(4))
    }

    /// The reader's side: GET CHALLENGE and EXTERNAL AUTHENTICATE (Doc 9303-11, 4.3.4). The application must be selected.
    package static func run(on channel: any CardChannel, password: Password, random: RandomSource) throws
        -> SecureMessaging
    {
        let bac = try BAC(password)
        let chipNonce = try channel.sendExpectingSuccess("GET_CHALLENGE", APDU(cla: 0, ins: 0x84, le: 8))
        guard chipNonce.count == 8 else { throw CardError.badAnswer(to: "GET_CHALLENGE") }
        let nonce = try random.bytes(8)
        let half = try random.bytes(16)

        let name = "EXTERNAL_AUTHENTICATE"
        var command = APDU(cla: 0, ins: 0x82, data: try bac.seal(own: nonce, other: chipNonce, half: half), le: 40)
        var response = try channel.send(name, command)
        // Some chips take only an Le of 00, which JMRTD too falls back to.
        if response.status == .wrongLength || response.status.sw1 == 0x6C {
            command.le = 256
            response = try channel.send(name, command)
        }
        guard response.status == .success else {
            // 6A88 is a chip that has only PACE, as recent German passports do, and says nothing of the password.
            throw response.status == 0x6A88 ? CardError.refused(name, response.status) : password.rejected
        }
        guard let answer = try bac.open(response.data, own: nonce), answer.other == chipNonce else {
            throw CardError.badAnswer(to: name)
        }
        return try session(chipNonce: chipNonce, readerNonce: nonce, halves: (half, answer.half))
    }
}
