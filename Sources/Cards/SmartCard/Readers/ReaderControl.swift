/// Commands to a reader itself.
package struct ReaderControl {
    package enum Failure: Error {
        /// libccid lets no escape through unless it is told to.
        case escapeRefused
        case unknownCode
        /// cardpipe does not know how this reader beeps.
        case noSignals
        /// The reader answered a signal with something other than success.
        case signalRefused
    }

    package enum LED: String, CaseIterable, Sendable {
        case green, red, both, off

        fileprivate var bits: UInt8 {
            switch self {
            case .off: 0
            case .red: 1
            case .green: 2
            case .both: 3
            }
        }
    }

    private static let libccidEscape = 0x4200_0001
    private static let acsEscape = 0x4200_0DAC

    private let connection: any ReaderConnection

    package init(_ connection: any ReaderConnection) { self.connection = connection }

    package func send(code: Int, _ data: [UInt8]) throws -> [UInt8] {
        do {
            return try connection.control(code, data)
        } catch {
            if error == .unsupported { throw Failure.unknownCode }
            // libccid lists the feature only where it is allowed, and otherwise reports a failed exchange.
            guard case .noAnswer = error, code == Self.libccidEscape,
                ReaderFeatures(of: connection).code(of: .escape) == nil
            else { throw error }
            throw Failure.escapeRefused
        }
    }

    /// Sends a vendor's own command, by whichever code this driver has for that.
    package func escape(_ data: [UInt8]) throws -> [UInt8] {
        if let code = ReaderFeatures(of: connection).code(of: .escape) { return try send(code: code, data) }
        do { return try send(code: Self.libccidEscape, data) } catch Failure.unknownCode {
            return try send(code: Self.acsEscape, data)
        }
    }

    /// Beeps for 100 ms, sets the LEDs, or both, in the words of ACS's manuals.
    ///
    /// `asAPDU` sends a command as if to the card, and returns nil if there is none.
    package func signal(
        readerName: String, beep: Bool, led: LED?, asAPDU: ([UInt8]) throws -> [UInt8]?
    ) throws {
        switch ACSModel(readerName: readerName) {
        case .acr122:
            // The LEDs' final state and which of them to change; then 100 ms, no pause, once, with the buzzer.
            let lights: UInt8 = led.map { $0.bits | 0x0C } ?? 0
            let timing: [UInt8] = beep ? [1, 0, 1, 1] : [0, 0, 0, 0]
            let command = [0xFF, 0x00, 0x40, lights, 4] + timing
            let answer: [UInt8]
            do { answer = try escape(command) } catch let refusal as Failure {
                // This model also takes the command as an APDU, which needs no permission, while a card is there.
                guard let byAPDU = try asAPDU(command) else { throw refusal }
                answer = byAPDU
            }
            guard answer.first == 0x90 else { throw Failure.signalRefused }
        case .acr1252, .acr1552:
            let commands: [[UInt8]?] = [
                led.map { [0xE0, 0, 0, 0x29, 1, $0.bits] }, beep ? [0xE0, 0, 0, 0x28, 1, 10] : nil,
            ]
            for case let command? in commands where try escape(command).first != 0xE1 { throw Failure.signalRefused }
        case .acr1281, nil:
            throw Failure.noSignals
        }
    }
}
