import SmartCard

/// Unprotected commands, to a chip that may still be in a secure session with an earlier reader.
///
/// A chip should end that session at the first plain command. Some refuse everything until they are reset, and pcscd
/// does not cut their power while any program has a connection.
final class PlainChannel: CardChannel {
    /// The chip has been reset, so whatever was being done must start again.
    struct Restart: Error {}

    private let line: any CardLine
    private var hasReset = false

    init(on line: any CardLine) { self.line = line }

    func transmit(_ command: Transmission) throws -> Response {
        let response = try line.transmit(command)
        // Secure messaging's objects are missing or wrong (ISO 7816-4). No other card is reset on suspicion.
        guard [0x6987, 0x6988].contains(response.status), !hasReset else { return response }
        hasReset = true
        try line.reset()
        throw Restart()
    }

    /// Runs `body`, and once more if the chip had to be reset.
    func gettingOverStaleSession<Value>(_ body: () throws -> Value) throws -> Value {
        hasReset = false
        do { return try body() } catch is Restart { return try body() }
    }
}
