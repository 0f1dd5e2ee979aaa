import KeyModels
import SmartCard

/// Changing the PIN and the PUK, and unblocking the PIN.
extension PIVCard {
    /// What a card without metadata has let slip of its PUK's tries while it has been on the reader.
    private struct PUKTries {
        static let usual = 3

        var count = usual
        var isTold = false
    }

    package func changePIN(from old: String, to new: String, forcing forced: Set<Guard>) throws {
        let old = try Self.pad(old, param: "pin")
        let new = try padNew(new, param: "newPin")
        var command = Command.change(reference: try pinReference(), from: old, to: new)
        command.advice = "Either PIN may hold now. piv.getInfo shows how many tries there are to find out."
        // A Nitrokey 3 stays logged in after this.
        try send(command, checking: old, named: "PIN", under: pinGuard, logout: pinLogout(), forcing: forced)
        pinGuard.forgetRejections(keepingTries: true)
    }

    package func unblockPIN(puk: String, newPIN: String, forcing forced: Set<Guard>) throws {
        let puk = try Self.pad(puk, param: "puk")
        let new = try padNew(newPIN, param: "newPin")
        try sendPUK(puk, in: Command.unblock(puk: puk, newPIN: new), forcing: forced)
        pinGuard.forgetRejections()
    }

    func changePUK(from old: String, to new: String, forcing forced: Set<Guard>) throws {
        let old = try Self.pad(old, param: "puk")
        let new = try padNew(new, param: "newPuk")
        try sendPUK(old, in: Command.change(reference: Self.puk, from: old, to: new), forcing: forced)
        pukGuard.forgetRejections()
    }

    /// Throws for a new secret that this card would refuse.
    func padNew(_ text: String, param: String) throws -> [UInt8] {
        let padded = try Self.pad(text, param: param)
        if known.hasMetadata != true, param == "newPin", !text.allSatisfy(\.isNumber),
            try model()?.has(.pivDigitsOnly) == true
        {
            throw CardError(.badParam(param), "This key's PIN can have only digits. Nothing was changed.")
        }
        return padded
    }

    /// Without metadata only a wrong PUK tells the retry counter. Until then it is taken to be full.
    func readPUKTries() throws -> Int {
        try known.prefetchedPUKTries.take() ?? metadata(of: Self.puk).metadata?.triesLeft ?? pukTries.count
    }

    private var pukTries: PUKTries {
        get { applet.connection.insertion[PUKTries.self] ?? PUKTries() }
        set { applet.connection.insertion[PUKTries.self] = newValue }
    }

    private func sendPUK(_ puk: [UInt8], in command: CardCommand, forcing forced: Set<Guard>) throws {
        do {
            try send(command, checking: puk, named: "PUK", under: pukGuard, logout: pinLogout(), forcing: forced) {
                status in
                if status == .success {
                    pukTries = PUKTries()
                } else if status == .authenticationMethodBlocked || (status.sw1 == 0x63 && status.sw2 != 0) {
                    pukTries = PUKTries(count: status.sw1 == 0x63 ? Int(status.sw2 & 0x0F) : 0, isTold: true)
                } else if status.sw1 == 0x63 {
                    pukTries.count = max(1, pukTries.count - 1)
                }
            }
        } catch let error as CardError where error.kind == .wrongPIN && known.hasMetadata != true && !pukTries.isTold {
            throw CardError(
                .wrongPIN,
                "The PUK is wrong. This key does not tell how many tries are left, and may have had only three.")
        }
    }

    private func send(
        _ command: CardCommand, checking secret: [UInt8], named name: String, under secretGuard: PINGuard,
        logout: Logins.Logout?, forcing forced: Set<Guard>, onResponse: (StatusWord) -> Void = { _ in }
    ) throws {
        known.isVerified = false
        do {
            try secretGuard.send(
                secret, mayUseLastTry: forced.contains(.lastPinTry), logout: logout, isRejection: PINSource.isRejection
            ) {
                let response = try applet.send(command)
                onResponse(response.status)
                if response.status.isUnknownCommand {
                    throw CardError(.unavailable, "This card has no \(name) that can be changed.")
                }
                // A YubiKey 5.7 with PIN complexity.
                if response.status == .conditionsOfUseNotSatisfied {
                    let isNewPUK = command.bytes[3] == Self.puk
                    throw CardError(
                        .badParam(isNewPUK ? "newPuk" : "newPin"),
                        "The key refuses the new \(isNewPUK ? "PUK" : "PIN") as too simple. Choose another.")
                }
                _ = try response.data(of: command)
            }
        } catch let refusal as PINGuard.Refusal {
            throw CardError(refusal, of: name)
        }
    }
}
