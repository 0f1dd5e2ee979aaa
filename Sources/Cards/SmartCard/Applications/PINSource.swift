/// How card code gets a PIN, once it knows that it needs one.
package struct PINSource {
    private let forced: Set<Guard>
    /// The tries are nil for a card whose PIN is asked for before the tap.
    package let ask: (_ triesLeft: Int?) throws -> String

    package init(forcing forced: Set<Guard> = [], ask: @escaping (_ triesLeft: Int?) throws -> String) {
        self.forced = forced
        self.ask = ask
    }

    /// Sends the PIN in VERIFY (ISO 7816-4, 11.5.6), under `pinGuard`. `encode` throws for one that cannot be the card's.
    package func verify(
        reference: UInt8, on applet: Applet, under pinGuard: PINGuard, logout: Logins.Logout?,
        encode: (String) throws -> [UInt8]
    ) throws {
        try present(on: applet, under: pinGuard, logout: logout, encode: encode) { pin in
            var command = CardCommand("VERIFY", ins: 0x20, p2: reference, data: pin, le: nil, effect: .persistent)
            command.advice = "The PIN may have been checked, so look at the tries that are left."
            return command
        }
    }

    /// As `verify`, in any command that has the card check the PIN.
    package func present(
        on applet: Applet, under pinGuard: PINGuard, logout: Logins.Logout?, encode: (String) throws -> [UInt8],
        in command: ([UInt8]) -> CardCommand
    ) throws {
        let mayUseLastTry = forced.contains(.lastPinTry)
        do {
            let text = try ask(pinGuard.requireUsableTry(mayUseLastTry: mayUseLastTry))
            // No PIN dialog takes a line end, so it came with the file or the line that the PIN was read from.
            guard !text.contains(where: \.isNewline) else {
                throw CardError(.badParam("pin"), "The PIN has a line end in it. No try was spent.")
            }
            let pin = try encode(text)
            try pinGuard.send(pin, mayUseLastTry: mayUseLastTry, logout: logout, isRejection: Self.isRejection) {
                _ = try applet.sendExpectingSuccess(command(pin))
            }
        } catch let refusal as PINGuard.Refusal {
            throw CardError(refusal)
        }
    }

    /// OpenPGP cards report a wrong PIN as 6982.
    package static func isRejection(_ error: any Error) -> Bool {
        guard let status = error.cardStatus else { return false }
        return status.sw1 == 0x63 || status == .securityStatusNotSatisfied || status == .authenticationMethodBlocked
    }
}
