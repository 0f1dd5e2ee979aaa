import Bytes

/// One of a card's several applications. No command goes to it until it has been selected in this transaction: the same
/// bytes that read in one application can wipe another.
package final class Applet {
    package let connection: CardConnection
    private let name: ApplicationName
    private let aids: [[UInt8]]
    private let returnsFCI: Bool
    private var selection: ResponseAPDU?
    /// Which of `aids` the card has accepted.
    private var acceptedAID: [UInt8]?

    /// `name` is shown in the error for a card that lacks this applet. The `aids` are tried in order.
    ///
    /// Some cards, the TON card too, answer 9000 to any AID. So if the applet `returnsFCI`, a bare 9000 does not count.
    package init(_ name: ApplicationName, aids: [[UInt8]], returnsFCI: Bool = false, on connection: CardConnection) {
        self.returnsFCI = returnsFCI
        self.name = name
        self.aids = aids
        self.connection = connection
    }

    /// Sends SELECT by AID (ISO 7816-4, 11.1.1) unless the applet is selected, and returns the FCI with its status,
    /// which may be a warning. Throws `WrongCard` if the card lacks the applet.
    @discardableResult
    package func select() throws -> ResponseAPDU {
        if let selection { return selection }
        var status = StatusWord.fileNotFound
        for aid in aids {
            let answer = try connection.exchange(Self.select(aid))
            // A warning counts as selected, also 6283 (deactivated) and 6285 (terminated).
            let isAccepted = answer.status == .success || answer.status.sw1 == 0x62
            if isAccepted, !returnsFCI || !answer.data.isEmpty {
                selection = answer
                acceptedAID = aid
                return answer
            }
            status = answer.status
        }
        throw WrongCard.foreign(expected: name, status: status)
    }

    package func forgetSelection() { selection = nil }

    /// The commands that end the verification of the PIN with this key `reference`.
    package func logout(reference: UInt8, isReliable: Bool) -> Logins.Logout {
        Logins.Logout(
            select: Self.select(acceptedAID ?? aids[0]), command: .logOut(reference: reference), isReliable: isReliable)
    }

    private static func select(_ aid: [UInt8]) -> CardCommand { CardCommand("SELECT", ins: 0xA4, p1: 0x04, data: aid) }

    /// How a command or an answer that outgrows a short APDU travels.
    package enum Length {
        /// By command chaining and GET RESPONSE.
        case chained
        /// With extended length, which saves exchanges. A card or a reader that refuses that gets a chain.
        case preferablyExtended
        case extended
    }

    /// Selects the applet if need be, and sends the command. Any status is returned, except that a missed touch throws.
    package func send(_ command: CardCommand, length: Length = .chained) throws -> ResponseAPDU {
        try select()
        let answer: ResponseAPDU
        do {
            answer = try exchange(command, length: length)
        } catch Interruption.fault where command.touch == .certain {
            // Some drivers give up before the key does (Yubico.NET.SDK issue 34). Starting again would only wait again.
            throw CardError(.missedTouch, "The reader gave up while the key waited for a touch. Call again.")
        }
        // A missed touch: CanoKey answers 6600 or 6985. A YubiKey answers 6982, which the caller handles.
        let isMissed =
            answer.status == 0x6600 || (answer.status == .conditionsOfUseNotSatisfied && command.touch == .certain)
        guard command.touch == .never || !isMissed else { throw CardError.missedTouch(command.touch) }
        return answer
    }

    private func exchange(_ command: CardCommand, length: Length) throws -> ResponseAPDU {
        if length == .extended { return try connection.exchange(command) }
        if length == .preferablyExtended, try APDU(parsing: command.bytes).isExtended, connection.carriesExtendedAPDUs {
            let answer = try connection.exchange(command)
            guard answer.status == .wrongLength else { return answer }
        }
        return try connection.exchangeWithCommandChaining(command)
    }

    /// As `send`, and throws unless the card succeeds.
    @discardableResult
    package func sendExpectingSuccess(_ command: CardCommand) throws -> [UInt8] { try send(command).data(of: command) }
}

extension CardCommand {
    /// A command with CLA 00. By default its Le is 00, which asks for whatever the card has.
    package init(
        _ name: String, ins: UInt8, p1: UInt8 = 0, p2: UInt8 = 0, data: [UInt8] = [],
        le: Int? = APDU.maxShortLe, effect: Effect = .none
    ) {
        self.init(name, APDU(cla: 0, ins: ins, p1: p1, p2: p2, data: data, le: le).encoded, effect: effect)
    }

    /// A key waits up to half a minute for its touch, and may then need seconds for RSA.
    package func awaiting(_ touch: Touch) -> Self {
        var command = self
        command.touch = touch
        command.timeout = max(timeout, .seconds(60))
        return command
    }

    /// Runs a parser over this command's answer, and blames the card for whatever that throws.
    package func parsing<Value>(_ parse: () throws -> Value) throws -> Value {
        do {
            return try parse()
        } catch let error as CardError {
            throw error
        } catch {
            throw CardError(.badResponse, "The card's answer to \(name) makes no sense.")
        }
    }
}

extension ResponseAPDU {
    /// The data of a successful response. After a command that awaits a touch, 6982 is taken for a missed touch, so
    /// the caller must have verified any PIN.
    package func data(of command: CardCommand) throws(CardError) -> [UInt8] {
        if status == .success { return data }
        if status == .securityStatusNotSatisfied, command.touch != .never { throw .missedTouch(command.touch) }
        let cause = status == .notEnoughMemory ? "has no room for" : "refused"
        throw CardError(.declined, "The card \(cause) \(command.name) (\(status)).", status: status)
    }
}

extension CardError {
    fileprivate static func missedTouch(_ touch: CardCommand.Touch) -> Self {
        let cause =
            touch == .certain
            ? "The key was not touched in time." : "The card refused, as a key does that is not touched in time."
        return Self(.missedTouch, "\(cause) Call again, and touch it when it blinks.")
    }
}
