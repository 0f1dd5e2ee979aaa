import Bytes
import LibCrypto
import Passport
import SmartCard

/// The chip's side of BAC, Chip Authentication and Active Authentication, and the start of PACE.
extension PassportChip {
    func newChallenge() throws -> [UInt8] {
        let nonce = try random.bytes(8)
        challenge = nonce
        return nonce
    }

    func finishBAC(_ command: APDU) throws -> [UInt8] {
        try require(!options.has(.paceOnly), else: 0x6A88)
        try require(!options.has(.bacWantsLeZero) || command.le == 256, else: .wrongLength)
        guard let nonce = challenge, let password = secrets.passwords.first else { throw Failure(0x6985) }
        challenge = nil
        let bac = try BAC(password)
        guard let reader = try bac.open(command.data, own: nonce) else { throw Failure(0x6300) }
        let half = try random.bytes(16)
        nextSession = try BAC.session(chipNonce: nonce, readerNonce: reader.other, halves: (half, reader.half))
        return try bac.seal(own: nonce, other: reader.other, half: half)
    }

    func beginPACE(_ command: APDU) throws {
        let objects = try TLV.list(command.data)
        guard let suite = options.suite, command.p1 == 0xC1, objects[tag: 0x80] == suite.oid.content,
            !options.has(.paceBroken)
        else { throw Failure(.incorrectData) }
        let needsGroup = options.has(.wantsParameterId) || options.has(.severalPaceInfos)
        try require(objects[tag: 0x84].map { $0 == suite.group.id.shortestBytes } ?? !needsGroup, else: 0x6A87)
        guard let password = secrets.passwords.first(where: { objects[tag: 0x83] == [$0.reference] }) else {
            throw Failure(0x6A88)
        }
        pace = try ChipPACE(
            suite, passwordKey: suite.cipher.deriveKey(3, from: password.encoded()), staticKey: secrets.chipKey,
            hasLongNonce: options.has(.longNonce), random: random)
    }

    func continuePACE(_ command: APDU) throws -> [UInt8] {
        guard var run = pace else { throw Failure(0x6985) }
        pace = nil
        let (objects, keys) = try run.answer(TLV(parsing: command.data).expecting(0x7C).children)
        if keys == nil { pace = run } else { nextSession = keys }
        return TLV(0x7C, containing: objects).encoded
    }

    func beginChipAuthentication(_ command: APDU) throws {
        let objects = try TLV.list(command.data)
        try require(options.hasChipAuthentication && command.p1 == 0x41, else: .incorrectData)
        try require(!options.has(.twoChipKeys) || objects[tag: 0x84] == options.group.id.shortestBytes, else: 0x6A88)
        if command.p2 == 0xA6 { return try agree(with: objects[tag: 0x91] ?? [], cipher: .tripleDES) }
        let oid = ChipAuthentication.oid(isCurve: options.group.isCurve, options.sessionCipher)
        try require(objects[tag: 0x80] == oid.content, else: .incorrectData)
        chipAuthenticationCipher = options.sessionCipher
    }

    func finishChipAuthentication(_ command: APDU) throws -> [UInt8] {
        guard let cipher = chipAuthenticationCipher else { throw Failure(0x6985) }
        chipAuthenticationCipher = nil
        try agree(with: TLV(parsing: command.data).child(0x80).value, cipher: cipher)
        return TLV(0x7C, []).encoded
    }

    func sign(_ challenge: [UInt8]) throws -> [UInt8] {
        guard let key = secrets.activeKey else { throw Failure(.instructionNotSupported) }
        let size = key.publicKey.byteCount
        guard key.publicKey.isRSA else {
            let signature = try key.sign(digest: Hash.sha256.digest(challenge))
            return options.has(.derSignature) ? signature : try ECDSASignature.raw(fromDER: signature, width: size)
        }
        let message = try random.bytes(size - 2 - Hash.sha1.size)
        return try key.sign(digest: [0x6A] + message + Hash.sha1.digest(message + challenge) + [0xBC])
    }

    private func agree(with readerKey: [UInt8], cipher: Cipher) throws {
        let group = try options.group.load()
        nextSession = try SecureMessaging(
            cipher, secret: group.secret(of: group.multiply(readerKey, by: secrets.chipKey)))
    }
}
