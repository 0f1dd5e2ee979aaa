import Bytes
import LibCrypto
import Passport
import SmartCard

/// A passport's chip: secure messaging around its files and its access protocols.
package final class PassportChip: Chip {
    package struct Secrets {
        let passwords: [Password]
        let chipKey: BigNumber
        let activeKey: PrivateKey?

        package init(passwords: [Password], chipKey: BigNumber, activeKey: PrivateKey? = nil) {
            self.passwords = passwords
            self.chipKey = chipKey
            self.activeKey = activeKey
        }
    }

    let options: PassportOptions
    let secrets: Secrets
    let random: RandomSource
    private var store: PassportFiles
    /// No command changes it.
    package private(set) lazy var memory = describe(files: store.files)
    private var pieces = Chaining()

    /// The open session, and the one that takes its place after the present answer.
    package var session: SecureMessaging?
    var nextSession: SecureMessaging?
    var challenge: [UInt8]?
    package var pace: ChipPACE?
    var chipAuthenticationCipher: Cipher?

    package init(_ options: PassportOptions, files: LDSFiles, secrets: Secrets, random: RandomSource = RandomSource()) {
        self.options = options
        self.secrets = secrets
        self.random = random
        store = PassportFiles(files, options: options)
    }

    package func losePower() {
        session = nil
        challenge = nil
        pace = nil
        chipAuthenticationCipher = nil
        pieces = Chaining()
        store.powerUp()
    }

    package func process(_ command: APDU, tearing: Bool) throws -> ResponseAPDU {
        if let piece = pieces.nextPiece(for: command) { return piece }
        let response = try unwrapAndAnswer(command)
        return command.isExtended ? response : pieces.firstPiece(of: response)
    }

    private func unwrapAndAnswer(_ command: APDU) throws -> ResponseAPDU {
        try require(!(options.has(.keepsSession) && session != nil && command.cla & 0x0C != 0x0C), else: 0x6987)
        // Whatever goes wrong from here on ends the session, and so does a command without protection.
        let open = session
        session = nil
        defer {
            if let nextSession {
                session = nextSession
                self.nextSession = nil
            }
        }
        try require(!command.isExtended || takesExtendedLength(for: command.ins), else: .wrongLength)
        guard command.cla & 0x0C == 0x0C else { return try answer(command, cipher: nil, capacity: .max) }

        guard var keys = open, let inner = try? keys.unprotect(command) else { throw Failure(0x6988) }
        try require(!(options.has(.leZeroRefused) && inner.ins == 0xB0 && inner.le ?? 0 > 160), else: 0x6B00)
        try require(!(options.has(.bareStatus) && inner.ins == 0xB0 && inner.p1 == 0x82), else: .fileNotFound)
        let room = keys.cipher.capacity(ofAnswer: command.isExtended ? (options.extendedLength ?? 4096) - 2 : 256)
        var response: ResponseAPDU
        do { response = try answer(inner, cipher: keys.cipher, capacity: room) } catch {
            response = ResponseAPDU(status: error.status)
        }
        // A chip that has only short commands must hand a long signature out in pieces.
        if inner.ins != 0x88 || !options.has(.shortCommandsOnly) { response.data = Array(response.data.prefix(room)) }
        response = try keys.protect(response, to: inner.ins)
        session = keys
        return response
    }

    /// Long keys and signatures cannot do without, whatever the chip announces.
    private func takesExtendedLength(for ins: UInt8) -> Bool {
        guard !options.has(.shortCommandsOnly) else { return false }
        return ins & 0xFE != 0xB0 || (options.extendedLength != nil && !options.has(.extendedRefused))
    }

    /// `cipher` is the session's, and nil for a command that came without protection.
    private func answer(_ piece: APDU, cipher: Cipher?, capacity: Int) throws -> ResponseAPDU {
        try require(piece.cla & ~0x10 == 0, else: .classNotSupported)
        try require(!(options.has(.paceChainingRefused) && piece.cla == 0x10 && cipher == nil), else: 0x6884)
        guard let command = try pieces.gather(piece, allowsChains: !options.has(.noCommandChaining)) else {
            return ResponseAPDU()
        }
        try require(
            !(options.has(.leRefused) && [0xA4, 0x22].contains(command.ins) && command.le != nil), else: .wrongLength)
        switch (command.ins, cipher) {
        case (0xA4, _): try store.select(command)
        case (0xB0, _), (0xB1, _): return try store.read(command, cipher: cipher, capacity: capacity)
        case (0x84, _): return ResponseAPDU(try newChallenge())
        case (0x82, nil): return ResponseAPDU(try finishBAC(command))
        case (0x22, nil): try beginPACE(command)
        case (0x86, nil): return ResponseAPDU(try continuePACE(command))
        case (0x22, _?): try beginChipAuthentication(command)
        case (0x86, _?): return ResponseAPDU(try finishChipAuthentication(command))
        case (0x88, _?):
            let signature = try sign(command.data)
            let isRefused =
                options.has(.signatureWantsExactLe) && signature.count < 256 && command.le != signature.count
            return isRefused ? ResponseAPDU(status: StatusWord(0x6C, UInt8(signature.count))) : ResponseAPDU(signature)
        case (0x82, _?), (0x88, nil): throw Failure(0x6982)
        default: throw Failure(.instructionNotSupported)
        }
        return ResponseAPDU()
    }
}
