/// How card code gets a PIN, once it knows that it needs one.
package struct PINSource {
    private let mayUseLastTry: Bool
    private let ask: (_ triesLeft: Int) throws -> String

    package init(mayUseLastTry: Bool, ask: @escaping (_ triesLeft: Int) throws -> String) {
        self.mayUseLastTry = mayUseLastTry
        self.ask = ask
    }

    /// Sends the PIN in ISO 7816-4's VERIFY, under `pinGuard`. `encode` throws for a PIN that cannot be the card's.
    package func verify(
        reference: UInt8, on applet: Applet, under pinGuard: PINGuard, logout: Logins.Logout?,
        encode: (String) throws -> [UInt8]
    ) throws {
        let text = try ask(pinGuard.triesToOffer(mayUseLastTry: mayUseLastTry))
        // No PIN dialog takes one, so it came with the file or the line that the PIN was read from.
        guard !text.contains(where: \.isNewline) else {
            throw CardError(.badParam("pin"), "The PIN has a line end in it. No try was spent.")
        }
        let pin = try encode(text)
        var command = CardCommand(
            "VERIFY", APDU(cla: 0, ins: 0x20, p2: reference, data: pin).encoded, effect: .persistent)
        command.advice = "The PIN may have been checked, so look at the tries that are left."
        try pinGuard.send(pin, mayUseLastTry: mayUseLastTry, logout: logout, isRejection: Self.isRejection) {
            _ = try applet.sendExpectingSuccess(command)
        }
    }

    private static func isRejection(_ error: any Error) -> Bool {
        guard case .declined(let status?) = (error as? CardError)?.kind else { return false }
        return status.sw1 == 0x63 || status == .securityStatusNotSatisfied || status == .authenticationMethodBlocked
    }
}
