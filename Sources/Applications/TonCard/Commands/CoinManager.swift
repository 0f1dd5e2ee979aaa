import Bytes
import SmartCard

/// The commands of the vendor's CoinManager, which owns the seed and the PIN.
///
/// It lives at the AID of the GlobalPlatform card manager, which may lock itself, so it is sent nothing else.
enum CoinManager {
    static var select: Command<Void> {
        .select("SELECT_COIN_MANAGER", .coinManager, id: Hex.literal("A000000151000000"))
    }

    static var chipID: Command<[UInt8]> { read("GET_CSN", 0x01, .someBytes(else: "40042")) }
    static var triesLeft: Command<Int> { read("GET_PIN_RTL", 0x02, tries) }
    static var maxTries: Command<Int> { read("GET_PIN_TLT", 0x03, tries) }
    static var label: Command<[UInt8]> { read("GET_DEVICE_LABEL", 0x04, .someBytes(else: "40041")) }
    static var applications: Command<[UInt8]> { read("GET_APPS", 0x06, .someBytes(else: "40045")) }
    static var version: Command<[UInt8]> { read("GET_SE_VERSION", 0x09, .someBytes(else: "40043")) }
    static var freeMemory: Command<[UInt8]> { read("GET_AVAILABLE_MEMORY", 0x46, .someBytes(else: "40044")) }

    static var hasSeed: Command<Bool> {
        read("GET_ROOT_KEY_STATUS", 0x05, Answer.someBytes(else: "40040").map { $0[0] == 0x5A })
    }

    static func setLabel(_ label: [UInt8]) -> Command<Void> {
        write("SET_DEVICE_LABEL", [0x81, 0x04] + counted(label))
    }

    static var resetWallet: Command<Void> {
        var command = write("RESET_WALLET", [0x82, 0x05])
        command.isPublic = true
        command.advice = "ton.getRootKeyStatus tells whether the card has a seed."
        return command
    }

    static func generateSeed(_ pin: PIN) -> Command<Void> {
        write("GENERATE_SEED", [0x82, 0x03] + counted(counted(pin.digits))).checking(pin).persistent(
            advice: resetWallet.advice)
    }

    static func changePIN(from old: PIN, to new: PIN) -> Command<Void> {
        write("CHANGE_PIN", [0x82, 0x04] + counted(counted(old.digits) + counted(new.digits))).checking(old)
    }

    private static var tries: Answer<Int> {
        Answer.someBytes(else: "40038").map(else: "40039") { $0[0] <= 10 ? Int($0[0]) : nil }
    }

    private static func read<Reply>(_ name: String, _ item: UInt8, _ answer: Answer<Reply>) -> Command<Reply> {
        let apdu = APDU(cla: 0x80, ins: 0xCB, p1: 0x80, data: [0xDF, 0xFF] + counted([0x81, item]), le: answer.le)
        return Command(name: name, application: .coinManager, apdu: apdu, isPublic: true, answer: answer)
    }

    private static func write(_ name: String, _ body: [UInt8]) -> Command<Void> {
        let apdu = APDU(cla: 0x80, ins: 0xCB, p1: 0x80, data: [0xDF, 0xFE] + counted(body))
        return Command(name: name, application: .coinManager, apdu: apdu, answer: .none).persistent()
    }

    private static func counted(_ bytes: [UInt8]) -> [UInt8] { bytes.count.bigEndianBytes(1) + bytes }
}
