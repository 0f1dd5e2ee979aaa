import Bytes
import SmartCard

extension PIVCard {
    // Key references (SP 800-73-4, part 1, table 4a).
    private static let ownPIN: UInt8 = 0x80
    private static let globalPIN: UInt8 = 0x00

    func pinTriesLeft() throws -> Int {
        pinGuard.forgetTries()
        return try pinGuard.learnTries()
    }

    func verify(_ source: PINSource) throws {
        known.isVerified = false
        do {
            let reference = try pinReference()
            // A card from before SP 800-73-4 may ignore P1, and take the logout for a question. Those with metadata are newer.
            let logout = applet.logout(reference: reference, isReliable: known.hasMetadata == true)
            try source.verify(reference: reference, on: applet, under: pinGuard, logout: logout, encode: Self.pad)
        } catch let pause as any Pause {
            // A backup card has the same key, and perhaps another PIN.
            _ = try serialNumber()
            throw pause
        }
        known.isVerified = true
    }

    private static func pad(_ text: String) throws -> [UInt8] {
        let pin = Array(text.utf8)
        guard (6...8).contains(pin.count) else {
            throw CardError(.badParam("pin"), "A PIV card's PIN has 6 to 8 characters. No try was spent.")
        }
        return pin + repeatElement(0xFF, count: 8 - pin.count)
    }

    /// Reads the PIN's retry counter.
    func readTries() throws -> Int {
        let reference = try pinReference()
        let command = Command.pinState(of: reference)
        var status = try applet.send(command).status
        // A card that someone has left logged in does not tell its tries.
        if status == .success {
            if let tries = try metadata(of: reference).metadata?.triesLeft { return tries }
            _ = try applet.send(.logOut(reference: reference))
            known.isVerified = false
            status = try applet.send(command).status
        }
        if status == .success {
            try applet.connection.reset()
            forgetSelection()
            status = try applet.send(command).status
        }
        if status == .authenticationMethodBlocked { return 0 }
        // 63Cx, or a NEO's 630x.
        guard status.sw1 == 0x63 else {
            throw CardError(
                .declined, "The card does not tell its PIN tries (\(status)), so no PIN was sent.", status: status)
        }
        return Int(status.sw2 & 0x0F)
    }

    /// A government card's Discovery Object (SP 800-73-4, part 1, 3.3.2) may ask for the Global PIN. No card with
    /// Yubico's metadata does.
    private func pinReference() throws -> UInt8 {
        if let reference = known.pinReference { return reference }
        guard known.hasMetadata != true else { return Self.ownPIN }
        let discovery = try applet.send(Command.read(object: 0x7E)).data
        let policy = (try? TLV(parsing: discovery).child(0x5F2F).value) ?? []
        let prefersGlobal = policy.count == 2 && policy[0] & 0x60 == 0x60 && policy[1] == 0x20
        known.pinReference = prefersGlobal ? Self.globalPIN : Self.ownPIN
        return prefersGlobal ? Self.globalPIN : Self.ownPIN
    }
}
