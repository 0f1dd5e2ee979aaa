import Bytes
import LibCrypto
import Passport
import Simulator
import Testing
import TonCard

/// Published vectors.
@Suite struct CryptoTests {
    @Test func hmacOfRFC4231() throws {
        let mac = try Hash.sha256.hmac(Array("what do ya want for nothing?".utf8), key: Array("Jefe".utf8))
        #expect(mac.hex == "5BDCC146BF60754E6A042426089575C75A003F089D2739839DEC58B964EC3843")
    }

    @Test func aesOfSP80038A() throws {
        let cipher = BlockCipher.aes(key: Hex.literal("2B7E151628AED2A6ABF7158809CF4F3C"))
        let iv = [UInt8](0..<16)
        let plaintext = Hex.literal("6BC1BEE22E409F96E93D7E117393172A")
        #expect(try cipher.encrypt(plaintext, iv: iv).hex == "7649ABAC8119B246CEE98E9B12E9197D")
        #expect(try cipher.decrypt(cipher.encrypt(plaintext)) == plaintext)
        #expect(throws: CryptoError.self) { try cipher.encrypt([1, 2, 3]) }
    }

    @Test func ed25519OfRFC8032() throws {
        let key = try Ed25519Key(
            secret: Hex.literal("4CCD089B28FF96DA9DB6C346EC114E0F5B8A319F35ABA624DA8CF6ED4FB8A6FB"))
        #expect(try key.publicKey().hex == "3D4017C3E843895A92B70AA74D1B7EBC9C982CCF2EC4968CC0CD55F12AF4660C")
        #expect(
            try key.sign([0x72]).prefix(32).hex == "92A009A9F0D4CAB8720E820B5F642540A2B27B5416503F8FB3762223EBDB69DA")
    }

    @Test(arguments: [
        ([], "A4B2856BFEC510ABAB89753FAC1AC0E1112364E7D250545963F135F2A33188ED"),
        ([0], "8C8A13DF77A28F3445213A0F432FDE644ACAA215FC72DCDF300D5EFAA85D350C"),
        ([0, 1, 2, 2, 1_000_000_000], "3C24DA049451555D51A7014A37337AA4E12D41E485ABCCFA46B47DFB2AF54B7A"),
    ])
    func derivationOfSLIP0010(path: [Int], publicKey: String) throws {
        #expect(try Ed25519Key(seed: Array(0..<16), path: path).publicKey().hex == publicKey)
    }

    @Test func theSampleCardsKeyAndSerialNumber() throws {
        let activationData = ActivationData.sample
        let key = try MACKey(password: activationData.password, commonSecret: activationData.commonSecret)
        #expect(key.bytes.hex == "903BB7913C2332455B97606381BB0CDE09E91EAD137F2CAFF4F6ACC7E0D2E318")
        #expect(try ActivationData.serialNumber(of: activationData.password) == activationData.serialNumber)
    }

    @Test func secretsDescribeThemselvesAsRedacted() {
        let secrets: [Any] = [
            PIN.factory, MACKey(bytes: [5]), ActivationPassword([5], initialVector: [5]), Password.can([5]),
            SecureMessaging(.aes128, encryptionKey: [5], macKey: [5]),
        ]
        #expect(!"\(secrets)".contains("5"))
    }
}
