import Bytes
import LibCrypto
import Passport

/// The chip's side of one run of PACE.
package struct ChipPACE {
    private enum Stage {
        case start
        case sentNonce([UInt8])
        case mapped(generator: [UInt8])
        case agreed(SecureMessaging, ownKey: [UInt8], readerKey: [UInt8])
    }

    private let suite: PACESuite
    private let group: any Group
    private let passwordKey: [UInt8]
    private let staticKey: BigNumber
    private let nonceSize: Int
    private let random: RandomSource
    private var stage = Stage.start
    private var mappingSecret: BigNumber?

    package init(
        _ suite: PACESuite, passwordKey: [UInt8], staticKey: BigNumber, hasLongNonce: Bool, random: RandomSource
    )
        throws
    {
        self.suite = suite
        self.passwordKey = passwordKey
        self.staticKey = staticKey
        self.random = random
        group = try suite.group.load()
        let isLong = suite.mapping == .integrated ? suite.cipher.keySize > 16 : hasLongNonce
        nonceSize = isLong ? 32 : 16
    }

    /// Returns the session's keys with the last answer.
    mutating func answer(_ objects: [TLV]) throws -> (objects: [TLV], keys: SecureMessaging?) {
        func value(_ tag: Int) throws -> [UInt8] {
            guard let value = objects[tag: tag] else { throw MalformedBytes() }
            return value
        }
        switch stage {
        case .start:
            let nonce = try random.bytes(nonceSize)
            stage = .sentNonce(nonce)
            return ([TLV(0x80, try suite.cipher.keyed(passwordKey).encrypt(nonce))], nil)
        case .sentNonce(let nonce) where suite.mapping == .integrated:
            stage = .mapped(generator: try suite.mapIntegrally(chipNonce: nonce, readerNonce: value(0x81), in: group))
            return ([TLV(0x82, [])], nil)
        case .sentNonce(let nonce):
            let secret = try random.scalar(for: group)
            mappingSecret = secret
            stage = .mapped(
                generator: try suite.mapGenerically(nonce, agreed: group.multiply(value(0x81), by: secret), in: group))
            return ([TLV(0x82, try group.multiply(group.generator, by: secret))], nil)
        case .mapped(let generator):
            let secret = try random.scalar(for: group)
            let readerKey = try value(0x83)
            let ownKey = try group.multiply(generator, by: secret)
            let keys = try SecureMessaging(
                suite.cipher, secret: group.secret(of: group.multiply(readerKey, by: secret)))
            stage = .agreed(keys, ownKey: ownKey, readerKey: readerKey)
            return ([TLV(0x84, ownKey)], nil)
        case .agreed(let keys, let ownKey, let readerKey):
            try require(constantTimeEqual(value(0x85), suite.token(for: ownKey, keys: keys)), else: 0x6300)
            let token = TLV(0x86, try suite.token(for: readerKey, keys: keys))
            guard suite.mapping == .chipAuthentication, let mappingSecret else { return ([token], keys) }
            let factor = try (mappingSecret * staticKey.inverse(mod: group.order) % group.order).bytes(
                width: group.order.byteCount)
            return (
                [
                    token,
                    TLV(0x8A, try keys.encryption.encrypt(suite.cipher.pad(factor), iv: suite.proofIV(keys: keys))),
                ], keys
            )
        }
    }
}
