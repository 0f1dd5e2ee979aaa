import SmartCard

/// The chip of a passport or ID card (ICAO Doc 9303). After a removal, a read goes on from its last byte.
public final class Passport: CardSession {
    package static let name = ApplicationName("passport", card: "passport or ID card")

    private let connection: CardConnection
    private var chip: ChipAccess?
    /// Whether `transmit` has left the chip in a state that only its caller knows, and whether that has since been lost.
    private var isRelaying = false
    private var hasLostRelaying = false

    /// It sends nothing yet.
    public init(on connection: CardConnection) { self.connection = connection }

    /// Whether the card is a travel document, by harmless commands.
    package static func isPresent(on connection: CardConnection) throws -> Bool {
        let plain = PlainChannel(on: connection)
        return try plain.gettingOverStaleSession {
            let status = try plain.selectApplication()
            // A chip may want PACE before it shows its application; another card may accept any SELECT.
            guard status == .success else { return status == 0x6982 }
            return try !plain.send("GET_CHALLENGE", APDU(cla: 0, ins: 0x84, le: 8)).status.isUnknownCommand
        }
    }

    package var canRecogniseCard: Bool { chip?.access != nil }

    package func forgetSelection() {
        chip?.close()
        isRelaying = false
    }

    package func recogniseCard() throws {
        if isRelaying { hasLostRelaying = true }
        isRelaying = false
        if canRecogniseCard { try chip?.reopen() }
    }

    /// Reads the SOD, DG1, the groups that hold the chip's keys, and `groups`; nil means all that can be decoded.
    /// `challenge` is for Active Authentication, in place of a random one.
    public func read(password: Password, groups: Set<Int>? = nil, withCOM: Bool = false, challenge: [UInt8]? = nil)
        throws -> Inspection
    {
        guard groups?.allSatisfy(LDSFile.dataGroups.contains) ?? true else {
            throw CardError(.badParam("groups"), "Data groups are numbered from 1 to 16.")
        }
        guard challenge?.count ?? 8 == 8 else { throw CardError(.badParam("challenge"), "A challenge has 8 bytes.") }
        return try perform {
            // The caller's own commands may have selected anything.
            if isRelaying { forgetSelection() }
            hasLostRelaying = false
            var inspection = try Inspection(open(with: password))
            try inspection.read(groups: groups, withCOM: withCOM, challenge: challenge)
            return inspection
        }
    }

    /// Opens the chip, and sends commands of your own under secure messaging. None is ever repeated.
    ///
    /// A call that follows another goes on in its session, with the file that it has selected.
    public func transmit(_ commands: [APDU], password: Password) throws -> [ResponseAPDU] {
        try perform {
            guard !hasLostRelaying else {
                hasLostRelaying = false
                throw FinalInterruption(
                    .removal, reason: "The earlier commands' secure session has ended. Start again.")
            }
            let channel = try open(with: password).open()
            isRelaying = true
            return try commands.map { try channel.relay($0.encoded) }
        }
    }

    private func perform<Value>(_ operation: () throws -> Value) throws -> Value {
        try connection.perform {
            if connection.takeOver(for: self) { chip = nil }
            return try operation()
        }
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
