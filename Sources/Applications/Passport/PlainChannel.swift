import SmartCard

/// Unprotected commands, to a chip that may still be in a secure session with an earlier reader.
///
/// A chip should end that session at the first plain command. Some refuse everything until they are reset, and pcscd
/// does not cut their power while any program has a connection.
final class PlainChannel: CardChannel {
    /// The chip has been reset, so whatever was being done must start again.
    struct Restart: Error {}

    private let connection: CardConnection
    private var hasReset = false

    init(on connection: CardConnection) { self.connection = connection }

    func transmit(_ command: CardCommand) throws -> ResponseAPDU {
        let response = try connection.transmit(command)
        // Secure messaging's objects are missing or wrong (ISO 7816-4). No other card is reset on suspicion.
        guard [0x6987, 0x6988].contains(response.status), !hasReset else { return response }
        hasReset = true
        try connection.reset()
        throw Restart()
    }

    /// Runs `body`, and once more if the chip had to be reset.
    func gettingOverStaleSession<Value>(_ body: () throws -> Value) throws -> Value {
        hasReset = false
        do { return try body() } catch is Restart { return try body() }
    }
}
