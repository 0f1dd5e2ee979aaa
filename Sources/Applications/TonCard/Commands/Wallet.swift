import Bytes
import SmartCard

/// The wallet applet's commands, under the names of TON Labs' APDU list. A "sault" is their word for a challenge.
enum Wallet {
    /// With the first 12 bytes of the AID, as the vendor's clients send it.
    static var select: Command<Void> { .select("SELECT_WALLET", .wallet, id: Hex.literal("313132323333343435353636")) }

    /// Adding and changing a key upload it alike.
    enum Upload {
        case add
        case change
    }

    // MARK: State and activation

    static var state: Command<AppletState> {
        plain("GET_APP_INFO", 0xC1, Answer.bytes(1, else: "40001").map(else: "40002") { AppletState(cardByte: $0[0]) })
    }

    static var serialNumber: Command<SerialNumber> {
        plain("GET_SERIAL_NUMBER", 0xC2, Answer.bytes(24, else: "40037").map(SerialNumber.init(cardBytes:)))
    }

    static var sault: Command<[UInt8]> { plain("GET_SAULT", 0xBD, .bytes(32, else: "40000")) }

    static var passwordHash: Command<[UInt8]> {
        plain("GET_HASH_OF_ENCRYPTED_PASSWORD", 0x93, .bytes(32, else: "40008"))
    }

    static var commonSecretHash: Command<[UInt8]> {
        plain("GET_HASH_OF_ENCRYPTED_COMMON_SECRET", 0x95, .bytes(32, else: "40009"))
    }

    static func verifyPassword(_ password: ActivationPassword) -> Command<Void> {
        plain("VERIFY_PASSWORD", 0x92, secret: password.bytes + password.initialVector, .none)
            .persistent(advice: "ton.getTonAppletState tells whether the card was activated.")
    }

    // MARK: Signing

    static func verifyPIN(_ pin: PIN) -> Command<Void> {
        plain("VERIFY_PIN", 0xA2, secret: pin.digits, .none).protected.checking(pin).persistent(
            advice: "ton.getRemainingPinTries tells whether a try was spent.")
    }

    /// A nil index is the default path.
    static func publicKey(index: Int?) -> Command<[UInt8]> {
        let answer = Answer.bytes(32, else: "40013")
        guard let index else { return plain("GET_PUBLIC_KEY_WITH_DEFAULT_HD_PATH", 0xA7, answer) }
        return plain("GET_PUBLIC_KEY", 0xA0, Array(String(index).utf8), answer)
    }

    static func sign(_ message: [UInt8], index: Int?) -> Command<[UInt8]> {
        let payload = message.count.bigEndianBytes(2) + message
        let answer = Answer.bytes(64, else: "40012")
        guard let digits = index.map({ Array(String($0).utf8) }) else {
            return plain("SIGN_SHORT_MESSAGE_WITH_DEFAULT_PATH", 0xA5, secret: payload, answer).protected
        }
        return plain("SIGN_SHORT_MESSAGE", 0xA3, secret: payload + digits.count.bigEndianBytes(1) + digits, answer)
            .protected
    }

    // MARK: Reading the keychain

    static var keyCount: Command<Int> {
        plain("GET_NUMBER_OF_KEYS", 0xB8, .number(in: Sizes.keyCount, badLength: "40014", badValue: "40015")).protected
    }

    static var occupiedSize: Command<Int> {
        let answer = Answer.number(in: Sizes.keyStore, badLength: "40016", badValue: "40018")
        return plain("GET_OCCUPIED_STORAGE_SIZE", 0xBA, answer).protected
    }

    static var freeSize: Command<Int> {
        let answer = Answer.number(in: Sizes.keyStore, badLength: "40017", badValue: "40019")
        return plain("GET_FREE_STORAGE_SIZE", 0xB9, answer).protected
    }

    static func keyEntry(at index: Int) -> Command<KeyEntry> {
        let answer = Answer.bytes(34, else: "40034").map(else: "40022") { bytes in
            bytes.number(at: 32, in: Sizes.key).map { KeyEntry(id: bytes.dropLast(2), length: $0) }
        }
        return plain("GET_HMAC", 0xBB, index.bigEndianBytes(2), answer).protected
    }

    static func keyPlace(of id: [UInt8]) -> Command<KeyPlace> {
        let answer = Answer.bytes(4, else: "40020")
            .map(else: "40021") { bytes in bytes.number(at: 0, in: Sizes.keyIndex).map { ($0, bytes) } }
            .map(else: "40022") { index, bytes in
                bytes.number(at: 2, in: Sizes.key).map { KeyPlace(index: index, length: $0) }
            }
        return plain("GET_KEY_INDEX_IN_STORAGE_AND_LEN", 0xB1, id, answer).protected
    }

    static func checkKey(_ id: [UInt8]) -> Command<Void> {
        plain("CHECK_KEY_HMAC_CONSISTENCY", 0xB0, id, .none).protected
    }

    static func keyPiece(of index: Int, _ range: Range<Int>) -> Command<[UInt8]> {
        let payload = index.bigEndianBytes(2) + range.lowerBound.bigEndianBytes(2)
        return plain("GET_KEY_CHUNK", 0xB2, payload, .bytes(range.count, else: "40036")).protected
    }

    // MARK: Writing the keychain

    static func announceKey(size: Int) -> Command<Void> {
        plain("CHECK_AVAILABLE_VOL_FOR_NEW_KEY", 0xB3, size.bigEndianBytes(2), .none).protected
    }

    static func beginChange(of index: Int) -> Command<Void> {
        plain("INITIATE_CHANGE_OF_KEY", 0xB5, index.bigEndianBytes(2), .none).protected
    }

    static func piece(of upload: Upload, _ bytes: [UInt8], isFirst: Bool) -> Command<Void> {
        let payload = bytes.count.bigEndianBytes(1) + bytes
        return plain(upload.name, upload.ins, p1: isFirst ? 0 : 1, secret: payload, .none).protected
    }

    static func commit(_ upload: Upload, id: [UInt8]) -> Command<Int> {
        let answer = Answer.number(in: Sizes.keyCount, badLength: "40033", badValue: "40015")
        return plain(upload.name, upload.ins, p1: 2, id, answer).protected.persistent(advice: upload.advice)
    }

    /// The answer is meant to be the key's length, but is stale for the last key.
    static func beginDelete(of index: Int) -> Command<[UInt8]> {
        plain("INITIATE_DELETE_KEY", 0xB7, index.bigEndianBytes(2), .bytes(2, else: "40035")).protected
            .persistent(advice: "If the delete has begun, the next keychain call finishes it.")
    }

    static var moveKeyBytes: Command<Bool> {
        plain("DELETE_KEY_CHUNK", 0xBE, .flag(badLength: "40023", badValue: "40024")).protected.persistent()
    }

    static var moveKeyRecords: Command<Bool> {
        plain("DELETE_KEY_RECORD", 0xBF, .flag(badLength: "40025", badValue: "40026")).protected.persistent()
    }

    static var byteMoveCount: Command<Int> {
        let answer = Answer.number(in: Sizes.keyStore, badLength: "40027", badValue: "40028")
        return plain("GET_DELETE_KEY_CHUNK_NUM_OF_PACKETS", 0xE1, answer).protected
    }

    static var recordMoveCount: Command<Int> {
        let answer = Answer.number(in: Sizes.keyStore, badLength: "40029", badValue: "40030")
        return plain("GET_DELETE_KEY_RECORD_NUM_OF_PACKETS", 0xE2, answer).protected
    }

    static var resetKeychain: Command<Void> { plain("RESET_KEYCHAIN", 0xBC, .none).protected.persistent() }

    // MARK: Recovery data

    static func recoveryPiece(_ bytes: [UInt8], isFirst: Bool) -> Command<Void> {
        plain("ADD_RECOVERY_DATA_PART", 0xD1, p1: isFirst ? 0 : 1, secret: bytes, .none)
    }

    static func sealRecoveryData(hash: [UInt8]) -> Command<Void> {
        plain("ADD_RECOVERY_DATA_PART", 0xD1, p1: 2, secret: hash, .none)
            .persistent(advice: "ton.isRecoveryDataSet tells whether the data was stored.")
    }

    static func recoveryPiece(_ range: Range<Int>) -> Command<[UInt8]> {
        plain("GET_RECOVERY_DATA_PART", 0xD2, range.lowerBound.bigEndianBytes(2), .bytes(range.count, else: "40007"))
    }

    static var recoveryHash: Command<[UInt8]> { plain("GET_RECOVERY_DATA_HASH", 0xD3, .bytes(32, else: "40003")) }

    /// Zero is possible: the applet seals empty data if asked to.
    static var recoveryLength: Command<Int> {
        let range = 0...Sizes.recoveryData.upperBound
        return plain("GET_RECOVERY_DATA_LEN", 0xD4, .number(in: range, badLength: "40004", badValue: "40005"))
    }

    static var resetRecoveryData: Command<Void> {
        plain("RESET_RECOVERY_DATA", 0xD5, .none)
            .persistent(
                advice: "Reset the recovery data again: a reset that is cut short leaves zeros that look valid.")
    }

    static var hasRecoveryData: Command<Bool> {
        plain("IS_RECOVERY_DATA_SET", 0xD6, .flag(badLength: "40006", badValue: nil))
    }

    private static func plain<Reply>(
        _ name: String, _ ins: UInt8, p1: UInt8 = 0, secret payload: [UInt8] = [], _ answer: Answer<Reply>
    ) -> Command<Reply> {
        let apdu = APDU(cla: 0xB0, ins: ins, p1: p1, data: payload, le: answer.le)
        return Command(name: name, application: .wallet, apdu: apdu, answer: answer)
    }

    private static func plain<Reply>(
        _ name: String, _ ins: UInt8, p1: UInt8 = 0, _ payload: [UInt8], _ answer: Answer<Reply>
    ) -> Command<Reply> {
        var command = plain(name, ins, p1: p1, secret: payload, answer)
        command.isPublic = true
        return command
    }
}

extension Wallet.Upload {
    var name: String { self == .add ? "ADD_KEY_CHUNK" : "CHANGE_KEY_CHUNK" }
    fileprivate var ins: UInt8 { self == .add ? 0xB4 : 0xB6 }

    fileprivate var advice: String {
        switch self {
        case .add:
            "Add the key again: alreadyExists then means that it was stored."
        case .change:
            "The old value may be overwritten already. Keep the new key and repeat the call: "
                + "it finishes the change, or says notFound if the change was complete."
        }
    }
}

extension Command {
    fileprivate var protected: Self {
        var copy = self
        copy.isProtected = true
        return copy
    }
}
