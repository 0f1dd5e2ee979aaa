import Bytes
import JSON
import LibCrypto
import SmartCard

/// The wallet applet: its life cycle, its MAC and its signing. The order of the checks is the original's.
final class WalletApplet {
    enum State: UInt8 {
        case installed = 0x07
        case awaitingActivation = 0x27
        case working = 0x17
        case deleting = 0x37
        case blocked = 0x47
    }

    private static let maxFailures = 20
    private static let maxPINFailures = 10
    private static let defaultIndex = Array("0".utf8)

    var state = State.installed
    var keys = KeyStore()
    private(set) var recovery = RecoveryStore()
    private let coinManager: CoinManager

    private var serialNumber: [UInt8]?
    private var encryptedPassword: [UInt8]?
    private var encryptedSecret: [UInt8]?
    private(set) var macKey = [UInt8](repeating: 0, count: 32)
    private var sault: [UInt8]
    private var passwordFailures = 0
    private var macFailures = 0
    private var pinFailures = 0

    init(coinManager: CoinManager) throws(CryptoError) {
        self.coinManager = coinManager
        sault = try randomBytes(32)
    }

    init(memory: JSON, coinManager: CoinManager) throws {
        guard let state = State(rawValue: try memory.bytes("state", count: 1)[0]) else { throw MalformedBytes() }
        self.state = state
        self.coinManager = coinManager
        keys = try KeyStore(memory: memory.member("keychain"))
        recovery = try RecoveryStore(memory: memory.member("recovery"))
        serialNumber = try memory.bytesIfAny("serialNumber", count: 24)
        encryptedPassword = try memory.bytesIfAny("encryptedPassword", count: 128)
        encryptedSecret = try memory.bytesIfAny("encryptedSecret", count: 32)
        macKey = try memory.bytes("macKey", count: 32)
        sault = try memory.bytes("sault", count: 32)
        passwordFailures = try memory.integer("passwordFailures", in: 0...1 << 40)
        macFailures = try memory.integer("macFailures", in: 0...1 << 40)
        pinFailures = try memory.integer("pinFailures", in: 0...1 << 40)
    }

    var memory: JSON {
        [
            "state": JSON(bytes: [state.rawValue]), "keychain": keys.memory, "recovery": recovery.memory,
            "serialNumber": serialNumber.map(JSON.init(bytes:)),
            "encryptedPassword": encryptedPassword.map(JSON.init(bytes:)),
            "encryptedSecret": encryptedSecret.map(JSON.init(bytes:)), "macKey": JSON(bytes: macKey),
            "sault": JSON(bytes: sault), "passwordFailures": JSON(passwordFailures), "macFailures": JSON(macFailures),
            "pinFailures": JSON(pinFailures),
        ]
    }

    func process(_ request: WalletRequest) throws -> [UInt8] {
        try require(request.apdu.cla == 0xB0, else: .classNotSupported)
        try require(allows(request.apdu.ins), else: .instructionNotSupported)
        switch request.apdu.ins {
        case 0xC1:
            return try request.answer([state.rawValue])
        case 0xC2:
            guard let serialNumber else { throw Failure(0xA001) }
            return try request.answer(serialNumber)
        case 0xBD:
            return try request.answer(sault)
        case 0x90...0x96:
            return try personalise(request)
        case 0xA0...0xA7:
            return try useSeed(request)
        case 0xD1...0xD6:
            return try recovery.process(request)
        default:
            return try useKeychain(request)
        }
    }

    private func allows(_ instruction: UInt8) -> Bool {
        switch instruction {
        case 0xC1, 0xC2: true
        case 0x90, 0x91, 0x94, 0x96: state == .installed
        case 0x93, 0x95: state == .installed || state == .awaitingActivation
        case 0x92: state == .awaitingActivation
        case 0xB3...0xB7: state == .working
        case 0xBE, 0xBF, 0xE1...0xE4: state == .deleting
        case 0xA0, 0xA2, 0xA3, 0xA5, 0xA7, 0xB0...0xB2, 0xB8...0xBD, 0xD1...0xD6:
            state == .working || state == .deleting
        default: false
        }
    }

    /// Checks the sault and the MAC that follow a payload of `count` bytes, and returns the payload.
    @discardableResult
    func authenticate(_ request: WalletRequest, payload count: Int) throws -> [UInt8] {
        let data = try request.data(count: count + 64)
        let expected = sault
        sault = try randomBytes(32)
        try require(constantTimeEqual(Array(data[count..<count + 32]), expected), else: 0x8F01)
        guard constantTimeEqual(data.suffix(32), try Hash.sha256.hmac(data.dropLast(32), key: macKey)) else {
            macFailures += 1
            throw failure(number: macFailures, 0x8F03, last: 0x8F04)
        }
        macFailures = 0
        return Array(data[..<count])
    }

    private func failure(number: Int, _ status: StatusWord, last: StatusWord) -> Failure {
        guard number >= Self.maxFailures else { return Failure(status) }
        state = .blocked
        return Failure(last)
    }

    // MARK: Factory and activation

    private func personalise(_ request: WalletRequest) throws -> [UInt8] {
        switch request.apdu.ins {
        case 0x91:
            encryptedPassword = try request.data(count: 128)
        case 0x94:
            encryptedSecret = try request.data(count: 32)
        case 0x96:
            let digits = try request.data(count: 24)
            try require(digits.allSatisfy { $0 <= 9 }, else: 0xA002)
            serialNumber = digits
        case 0x93:
            return try request.answer(Hash.sha256.digest(encryptedPassword ?? Array(repeating: 0, count: 128)))
        case 0x95:
            return try request.answer(Hash.sha256.digest(encryptedSecret ?? Array(repeating: 0, count: 32)))
        case 0x90:
            try require(serialNumber != nil && encryptedPassword != nil && encryptedSecret != nil, else: 0x4F01)
            state = .awaitingActivation
        default:
            try activate(request)
        }
        return []
    }

    private func activate(_ request: WalletRequest) throws {
        let data = try request.data(count: 144)
        let password = Array(data[..<128])
        let passwordHash = try Hash.sha256.digest(password)
        let cipher = BlockCipher.aes(key: Array(passwordHash[..<16]))
        let iv = Array(data[128...])
        guard constantTimeEqual(try cipher.decrypt(encryptedPassword ?? [], iv: iv), password) else {
            passwordFailures += 1
            throw failure(number: passwordFailures, 0x5F00, last: 0x5F01)
        }
        state = .working
        try request.powerMayFail()
        macKey = try Hash.sha256.hmac(cipher.decrypt(encryptedSecret ?? [], iv: iv), key: passwordHash)
    }

    // MARK: PIN, public keys and signatures

    private func useSeed(_ request: WalletRequest) throws -> [UInt8] {
        // One verification covers one attempt to sign, however that ends.
        defer { if request.apdu.ins == 0xA3 || request.apdu.ins == 0xA5 { coinManager.forgetVerification() } }
        switch request.apdu.ins {
        case 0xA2:
            try verify(pin: authenticate(request, payload: 4))
            return []
        case 0xA7:
            return try publicKey(request, index: Self.defaultIndex)
        case 0xA0:
            return try publicKey(request, index: request.apdu.data)
        case 0xA5:
            let length = request.short(at: 0)
            try require((1...189).contains(length), else: .wrongLength)
            let payload = try authenticate(request, payload: 2 + length)
            return try sign(request, Array(payload[2...]), index: Self.defaultIndex)
        default:
            let length = request.short(at: 0)
            let indexLength = request.byte(at: 2 + length)
            try require((1...178).contains(length) && (1...10).contains(indexLength), else: .wrongLength)
            let payload = try authenticate(request, payload: 3 + length + indexLength)
            return try sign(request, Array(payload[2..<2 + length]), index: payload.suffix(indexLength))
        }
    }

    func verify(pin: [UInt8]) throws(Failure) {
        guard coinManager.verify(pin) else {
            pinFailures += 1
            throw Failure(pinFailures >= Self.maxPINFailures ? 0x6F08 : 0x6F07)
        }
        pinFailures = 0
    }

    private func publicKey(_ request: WalletRequest, index: [UInt8]) throws -> [UInt8] {
        try require(pinFailures < Self.maxPINFailures, else: 0x6F08)
        try require(index.count <= 10, else: .wrongLength)
        try request.expect(le: 32)
        guard let key = try coinManager.publicKey(index: index) else { throw Failure(0x6F03) }
        return key
    }

    private func sign(_ request: WalletRequest, _ message: [UInt8], index: [UInt8]) throws -> [UInt8] {
        try request.expect(le: 64)
        guard let signature = try coinManager.sign(message, index: index) else { throw Failure(0x6F04) }
        return signature
    }
}
