import Bytes
import SmartCard

/// Delivers the commands of key agreement, which with 2048-bit DH outgrow a short APDU, and learns from refusals.
package final class KeyAgreementSender {
    /// Where one of PACE's commands stands among the four.
    enum Round {
        case first
        case middle
        case last
    }

    /// Under secure messaging this much data, padded and wrapped, still fits a short APDU with either cipher.
    private static let maxProtectedData = Cipher.aes128.capacity(ofAnswer: APDU.maxShortLc)

    private let carriesExtendedAPDUs: () -> Bool
    private var chipTakesExtended = true
    private var chipTakesChainingBit = true
    /// How often a refusal has made it drop extended length or the chaining bit. A protocol that failed while this grew
    /// is worth another run.
    private(set) var adaptations = 0
    /// Whether the last command was long, and failed in a way that leaves open whether the chip had all of it.
    private(set) var hasFailedOverLength = false

    package init(carriesExtendedAPDUs: @escaping () -> Bool = { true }) {
        self.carriesExtendedAPDUs = carriesExtendedAPDUs
    }

    /// One round of GENERAL AUTHENTICATE. Returns the objects of the answer.
    ///
    /// `isLong` forces extended length or a chain on a short command, for the sake of its long response.
    func authenticate(_ object: TLV?, _ round: Round, isLong: Bool = false, on channel: any CardChannel) throws -> [TLV]
    {
        let marksChain = round != .last && chipTakesChainingBit
        let command = APDU(
            cla: marksChain ? APDU.chainingBit : 0, ins: 0x86, data: TLV(0x7C, object?.encoded ?? []).encoded, le: 256)
        let answer: [UInt8]
        do {
            answer = try sendExpectingSuccess("GENERAL_AUTHENTICATE", command, isLong: isLong, on: channel)
        } catch let refusal as CardError {
            // A refusal of the first round, unless it is about the password (63xx), may be about the chaining bit.
            if round == .first, marksChain, refusal.status?.sw1 != 0x63 {
                chipTakesChainingBit = false
                adaptations += 1
            }
            throw refusal
        }
        return answer.isEmpty ? [] : try TLV(parsing: answer).expecting(0x7C).children
    }

    /// The data of an answer that must be a success. A long command goes with an extended length, or else as a chain.
    @discardableResult
    func sendExpectingSuccess(_ name: String, _ command: APDU, isLong: Bool = false, on channel: any CardChannel) throws
        -> [UInt8]
    {
        let most = channel is SecureChannel ? Self.maxProtectedData : APDU.maxShortLc
        hasFailedOverLength = false
        guard isLong || command.data.count > most else { return try channel.sendExpectingSuccess(name, command) }
        let isExtended = chipTakesExtended && carriesExtendedAPDUs()
        do {
            guard isExtended else { return try chain(name, command, piecesOf: most, on: channel) }
            var extended = command
            extended.le = command.le.map { _ in 65_536 }
            return try channel.sendExpectingSuccess(name, extended)
        } catch  where !error.interruptsOperation {
            let status = error.cardStatus
            let isAboutDelivery = status.map { $0.isAboutLength || $0.isUnknownCommand || $0.sw1 == 0x68 } ?? true
            if isAboutDelivery { hasFailedOverLength = true }
            if isExtended {
                chipTakesExtended = false
                adaptations += 1
            }
            throw error is Undeliverable ? CardError.refused(name, .wrongLength) : error
        }
    }

    private func chain(_ name: String, _ command: APDU, piecesOf size: Int, on channel: any CardChannel) throws
        -> [UInt8]
    {
        let (leading, last) = command.commandChain(maxLc: size)
        hasFailedOverLength = true
        for piece in leading { try channel.sendExpectingSuccess(name, piece) }
        hasFailedOverLength = false
        return try channel.sendExpectingSuccess(name, last)
    }
}
