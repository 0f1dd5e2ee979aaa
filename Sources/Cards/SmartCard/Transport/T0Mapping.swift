/// How a case 4 APDU, which has both data and an Le, becomes a TPDU for a T=0 card.
///
/// T=0 has no place for both (ISO 7816-3, 12.2.5), and libccid refuses them for a reader that works by characters. So
/// the Le is left off, and the answer comes by GET RESPONSE. But behind a T=0 ATR there may also be a link that passes
/// whole APDUs, as vpcd does, to an applet that insists on its Le.
enum T0Mapping {
    case untried
    case dropsLe
    case keepsLe
    /// A command with its Le has been answered, so a later failure is no reason to drop it.
    case provedToKeepLe

    /// The command without its Le, if it should go so.
    func shortened(_ command: [UInt8]) -> [UInt8]? {
        guard self == .untried || self == .dropsLe, Self.hasDataAndLe(command) else { return nil }
        return command.dropLast()
    }

    /// Learns from the answer to a shortened command. Returns whether that was refused for want of its Le.
    mutating func learn(fromAnswer answer: [UInt8], to command: CardCommand) -> Bool {
        guard self == .untried else { return false }
        // An applet may also take the missing Le for 0 or 256. In our own commands, an Le other than 00 is the exact length.
        let owed = command.origin == .application ? Int(command.bytes.last ?? 0) : 0
        let isWrongAmount = owed > 0 && answer.suffix(2) == StatusWord.success.bytes[...] && answer.count != owed + 2
        let isRefusal = answer == StatusWord.wrongLength.bytes || isWrongAmount
        // Over a true T=0 link no data can come back.
        if isRefusal || answer.count > 2 { self = .keepsLe } else if answer.first == 0x61 { self = .dropsLe }
        return isRefusal
    }

    /// Learns from a command that was sent whole, and failed.
    mutating func learn(fromFailureOf command: [UInt8]) {
        if Self.hasDataAndLe(command), self != .provedToKeepLe { self = .dropsLe }
    }

    /// Learns from a command that was sent whole, and answered.
    mutating func learn(fromSuccessOf command: [UInt8]) {
        if Self.hasDataAndLe(command), self == .keepsLe { self = .provedToKeepLe }
    }

    private static func hasDataAndLe(_ command: [UInt8]) -> Bool {
        command.count > 6 && command[4] != 0 && command.count == 6 + Int(command[4]) && command[0] != APDU.readerClass
    }
}
