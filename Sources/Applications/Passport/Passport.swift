import SmartCard

/// One request's travel document. What has been read outlives a removal, so a read goes on from its last byte.
package final class Passport: CardSession {
    package static let name = "passport or ID card"

    private let connection: any CardConnection
    private var chip: ChipAccess?

    package init(connection: any CardConnection) { self.connection = connection }

    /// Whether the card is a travel document, by harmless commands.
    package static func isPresent(on connection: any CardConnection) throws -> Bool {
        let plain = PlainChannel(on: connection)
        return try plain.gettingOverStaleSession {
            let status = try plain.selectApplication()
            // A chip may want PACE before it shows its application; another card may accept any SELECT.
            guard status == .success else { return status == 0x6982 }
            return try !plain.send("GET_CHALLENGE", APDU(cla: 0, ins: 0x84, le: 8)).status.isUnknownCommand
        }
    }

    package var canRecogniseCard: Bool { chip?.access != nil }

    package func forgetSelection() { chip?.close() }

    package func recogniseCard() throws { if canRecogniseCard { try chip?.reopen() } }

    /// Reads the SOD, DG1, the groups that hold the chip's keys, and `groups`; nil means all that can be decoded.
    /// `challenge` is for Active Authentication, in place of a random one.
    package func read(password: Password, groups: Set<Int>?, withCOM: Bool, challenge: [UInt8]? = nil) throws
        -> Inspection
    {
        var inspection = try Inspection(open(with: password))
        try inspection.read(groups: groups, withCOM: withCOM, challenge: challenge)
        return inspection
    }

    /// Sends commands of the host's own under secure messaging.
    package func transmit(_ commands: [APDU], password: Password) throws -> [ResponseAPDU] {
        let chip = try open(with: password)
        let channel = try chip.open()
        // The commands may select anything, so whatever comes next starts afresh.
        defer { chip.close() }
        return try commands.map { try channel.relay($0.encoded) }
    }

    private func open(with password: Password) throws -> ChipAccess {
        let chip =
            chip.flatMap { $0.password == password ? $0 : nil }
            ?? ChipAccess(connection: connection, password: password, random: RandomSource())
        self.chip = chip
        _ = try chip.open()
        connection.confirmCard()
        return chip
    }
}
