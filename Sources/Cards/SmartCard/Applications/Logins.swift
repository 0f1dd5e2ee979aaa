/// What a card may remember of PINs, keys and passwords, and how it is made to forget them.
///
/// Cutting its power is no way: pcscd leaves that on for as long as any program has a connection. A reset is not
/// enough either, since a Nitrokey 3 and a CanoKey 1.6 keep their PIV login over one.
package struct Logins {
    /// An application's own command to end a login.
    package struct Logout {
        /// The SELECT that must precede it, unless the application is selected still.
        package let select: CardCommand
        package let command: CardCommand
        /// False for a card that could answer 9000 and stay logged in. It gets a reset too.
        package let isReliable: Bool

        package init(select: CardCommand, command: CardCommand, isReliable: Bool) {
            self.select = select
            self.command = command
            self.isReliable = isReliable
        }
    }

    /// The logouts that are owed.
    package private(set) var logouts: [Logout] = []
    /// The logins that only a reset ends, such as that of a management key.
    private var endedByReset: Set<String> = []

    var needsReset: Bool { !endedByReset.isEmpty }

    mutating func noteReset() { endedByReset = [] }

    /// Says that the card has ended this login by itself.
    mutating func end(_ login: String) { endedByReset.remove(login) }

    /// Must precede a command that may log in. Without a `logout`, the card is reset.
    package mutating func note(_ login: String, endedBy logout: Logout?) {
        if logout?.isReliable != true { endedByReset.insert(login) }
        guard let logout else { return }
        let isOwed = logouts.contains {
            $0.select.bytes == logout.select.bytes && $0.command.bytes == logout.command.bytes
        }
        if !isOwed { logouts.append(logout) }
    }

    /// Sends the logouts that are owed. `selected` is the SELECT that is in force, if that is known.
    package mutating func logOut(selected: [UInt8]?, send: (CardCommand) -> StatusWord?) {
        var selected = selected
        for logout in logouts {
            if selected != logout.select.bytes {
                let status = send(logout.select)
                selected = status == .success || status?.sw1 == 0x61 ? logout.select.bytes : nil
            }
            if selected == nil || send(logout.command) != .success { endedByReset.insert("a failed logout") }
        }
        logouts = []
    }
}

extension CardCommand {
    /// VERIFY with P1 = FF, which ends the verification of one PIN (ISO 7816-4, 11.5.6).
    package static func logOut(reference: UInt8) -> Self {
        Self("LOG_OUT", ins: 0x20, p1: 0xFF, p2: reference, le: nil)
    }
}
