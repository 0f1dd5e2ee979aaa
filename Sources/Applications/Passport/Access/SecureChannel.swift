import SmartCard

/// A channel under secure messaging. Any fault ends it and drops its keys, as it does on the chip.
package final class SecureChannel: CardChannel {
    /// An answer without a good MAC. Whoever sent it, its status is at most a hint.
    package struct Broken: Error {
        package let bareStatus: StatusWord?
    }

    private let base: any CardChannel
    /// Nil once the channel has ended. Chip Authentication puts new ones in.
    package var keys: SecureMessaging?

    package init(over base: any CardChannel, keys: SecureMessaging) {
        self.base = base
        self.keys = keys
    }

    package func transmit(_ command: CardCommand) throws -> ResponseAPDU {
        guard var session = keys else { throw Broken(bareStatus: nil) }
        keys = nil
        var protected = command
        protected.bytes = try session.protect(APDU(parsing: command.bytes)).encoded
        let answer = try base.exchange(protected, correctingLength: false)
        guard let response = try? session.unprotect(answer) else {
            throw Broken(bareStatus: answer.data.isEmpty ? answer.status : nil)
        }
        keys = session
        return response
    }
}
