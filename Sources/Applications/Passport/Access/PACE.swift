import Bytes
import LibCrypto
import SmartCard

/// The reader's side of PACE (Doc 9303-11, 4.4).
package struct PACE {
    /// What the chip authentication mapping leaves to be checked, once the chip's key is known.
    package struct Proof {
        let factor: [UInt8]
        let mappingKey: [UInt8]

        package func fits(_ key: ChipKey) -> Bool {
            (try? key.group.multiply(key.element, by: BigNumber(factor))) == mappingKey
        }
    }

    private let suite: PACESuite
    private let channel: any CardChannel
    private let random: RandomSource

    private let sender: KeyAgreementSender

    package init(
        _ suite: PACESuite, on channel: any CardChannel, random: RandomSource,
        sender: KeyAgreementSender = KeyAgreementSender()
    ) {
        self.sender = sender
        self.suite = suite
        self.channel = channel
        self.random = random
    }

    /// MSE:Set AT (4.4.4.1), and then the key agreement. `namesGroup` adds the domain parameter id, which a chip with
    /// several suites needs and a chip with one may refuse. So the other form is tried too.
    package func run(password: Password, namesGroup: Bool) throws -> (keys: SecureMessaging, proof: Proof?) {
        func setAT(namesGroup: Bool) throws -> StatusWord {
            let objects = [
                TLV(0x80, suite.oid.content), TLV(0x83, [password.reference]), TLV(0x84, suite.group.id.shortestBytes),
            ]
            let data = objects.dropLast(namesGroup ? 0 : 1).flatMap(\.encoded)
            return try channel.send("MSE_SET_AT", APDU(cla: 0, ins: 0x22, p1: 0xC1, p2: 0xA4, data: data)).status
        }
        var status = try setAT(namesGroup: namesGroup)
        if status != .success { status = try setAT(namesGroup: !namesGroup) }
        if status == 0x6A88, case .can = password { throw password.rejected }
        guard status == .success else { throw CardError.refused("MSE_SET_AT", status) }

        do {
            return try agree(passwordKey: suite.cipher.deriveKey(3, from: password.encoded()))
        } catch {
            if error is MalformedBytes || error is CryptoError {
                throw CardError.badAnswer(to: "GENERAL_AUTHENTICATE")
            }
            throw error.cardStatus?.sw1 == 0x63 ? password.rejected : error
        }
    }

    /// The four rounds of GENERAL AUTHENTICATE (4.4.4.2): nonce, mapping, key agreement and tokens.
    package func agree(passwordKey: [UInt8]) throws -> (keys: SecureMessaging, proof: Proof?) {
        let group = try suite.group.load()
        let nonce = try suite.cipher.keyed(passwordKey).decrypt(round(nil, expecting: 0x80))
        guard (8...64).contains(nonce.count) else { throw MalformedBytes() }

        let generator: [UInt8]
        var mappingKey: [UInt8] = []
        if suite.mapping == .integrated {
            let own = try random.bytes(suite.cipher.keySize)
            _ = try sender.authenticate(TLV(0x81, own), .middle, isLong: group.prime.byteCount > 255, on: channel)
            generator = try suite.mapIntegrally(chipNonce: nonce, readerNonce: own, in: group)
        } else {
            let secret = try random.scalar(for: group)
            mappingKey = try round(TLV(0x81, group.multiply(group.generator, by: secret)), expecting: 0x82)
            generator = try suite.mapGenerically(nonce, agreed: group.multiply(mappingKey, by: secret), in: group)
        }

        let secret = try random.scalar(for: group)
        let ownKey = try group.multiply(generator, by: secret)
        let chipKey = try round(TLV(0x83, ownKey), expecting: 0x84)
        // A chip that echoed our key could echo our token too.
        guard try BigNumber(chipKey) != BigNumber(ownKey) else { throw MalformedBytes() }
        let keys = try SecureMessaging(suite.cipher, secret: group.secret(of: group.multiply(chipKey, by: secret)))

        let answer = try sender.authenticate(TLV(0x85, suite.token(for: chipKey, keys: keys)), .last, on: channel)
        guard constantTimeEqual(answer[tag: 0x86] ?? [], try suite.token(for: ownKey, keys: keys)) else {
            throw MalformedBytes()
        }
        guard suite.mapping == .chipAuthentication else { return (keys, nil) }
        // A missing or garbled proof fits no key, which makes it a failed proof and not a failed read.
        let factor = try? suite.cipher.unpad(
            keys.encryption.decrypt(answer[tag: 0x8A] ?? [], iv: suite.proofIV(keys: keys)))
        return (keys, Proof(factor: factor ?? [], mappingKey: mappingKey))
    }

    private func round(_ object: TLV?, expecting tag: Int) throws -> [UInt8] {
        let answer = try sender.authenticate(object, object == nil ? .first : .middle, on: channel)
        guard let value = answer[tag: tag] else { throw MalformedBytes() }
        return value
    }
}
