import Bytes
import KeyModels
import SmartCard

extension PIVCard {
    // Key references (SP 800-73-4, part 1, table 4a).
    static let applicationPIN: UInt8 = 0x80
    static let puk: UInt8 = 0x81
    private static let globalPIN: UInt8 = 0x00

    func pinTriesLeft() throws -> Int {
        pinGuard.forgetTries()
        return try pinGuard.triesLeft()
    }

    func verify(_ source: PINSource) throws {
        known.isVerified = false
        do {
            try source.verify(reference: pinReference(), on: applet, under: pinGuard, logout: pinLogout()) {
                try Self.pad($0, param: "pin")
            }
        } catch let pause as any Pause {
            // A backup card has the same key, and perhaps another PIN.
            _ = try serialNumber()
            throw pause
        }
        known.isVerified = true
    }

    /// Nil for an old YubiKey, which needs its reset anyway.
    func pinLogout() throws -> Logins.Logout? {
        let isReliable = try isKnownToLogOut()
        guard try isReliable || model() == nil else { return nil }
        return applet.logout(reference: try pinReference(), isReliable: isReliable)
    }

    /// A card from before SP 800-73-4 may ignore P1, and take the logout for a question.
    private func isKnownToLogOut() throws -> Bool { try known.hasMetadata == true || model()?.has(.pivLogout) == true }

    static func pad(_ text: String, param: String) throws -> [UInt8] {
        let secret = Array(text.utf8)
        guard (6...8).contains(secret.count), !text.contains(where: \.isNewline) else {
            throw CardError(
                .badParam(param), "A PIV card's PIN or PUK has 6 to 8 characters, on one line. No try was spent.")
        }
        return secret + repeatElement(0xFF, count: 8 - secret.count)
    }

    /// Reads the PIN's retry counter.
    func readTries() throws -> Int {
        if let tries = known.prefetchedPINTries.take() { return tries }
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
        // 63Cx, or a YubiKey NEO's 630x.
        guard status.sw1 == 0x63 else {
            throw CardError(
                .declined, "The card does not tell its PIN tries (\(status)), so no PIN was sent.", status: status)
        }
        return Int(status.sw2 & 0x0F)
    }

    /// A government card's Discovery Object (SP 800-73-4, part 1, 3.3.2) may ask for the Global PIN. No card that is
    /// known to log out does.
    func pinReference() throws -> UInt8 {
        if let reference = known.pinReference { return reference }
        guard try !isKnownToLogOut() else { return Self.applicationPIN }
        let discovery = try applet.send(Command.read(object: 0x7E)).data
        let policy = (try? TLV(parsing: discovery).child(0x5F2F).value) ?? []
        let prefersGlobal = policy.count == 2 && policy[0] & 0x60 == 0x60 && policy[1] == 0x20
        known.pinReference = prefersGlobal ? Self.globalPIN : Self.applicationPIN
        return prefersGlobal ? Self.globalPIN : Self.applicationPIN
    }
}
