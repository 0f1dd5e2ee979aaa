import Bytes

/// One of a card's several applications. No command goes to it until it has been selected in this transaction: the same
/// bytes that read in one application can wipe another.
package final class Applet {
    package let connection: CardConnection
    private let name: String
    private let aids: [[UInt8]]
    private let returnsFCI: Bool
    private var selection: ResponseAPDU?
    /// The id that the card has accepted.
    private var acceptedAID: [UInt8]?

    /// `name` is what a card without it is not. The `aids` are tried in order. Some cards, the TON card too, answer 9000 to
    /// any id, so an application that `returnsFCI` with data is not known by a bare 9000.
    package init(_ name: String, aids: [[UInt8]], returnsFCI: Bool = false, on connection: CardConnection) {
        self.returnsFCI = returnsFCI
        self.name = name
        self.aids = aids
        self.connection = connection
    }

    /// The card's answer to SELECT, which may be a warning. Throws `WrongCard` if the card lacks the application.
    @discardableResult
    package func select() throws -> ResponseAPDU {
        if let selection { return selection }
        var status = StatusWord.fileNotFound
        for id in aids {
            let answer = try connection.exchange(Self.select(id))
            let isAccepted = answer.status == .success || answer.status.sw1 == 0x62
            if isAccepted, !returnsFCI || !answer.data.isEmpty {
                selection = answer
                acceptedAID = id
                return answer
            }
            status = answer.status
        }
        throw WrongCard.foreign(expected: name, status: status)
    }

    package func forgetSelection() { selection = nil }

    /// How the login by the PIN of this `reference` is ended.
    package func logout(reference: UInt8, isReliable: Bool) -> Logins.Logout {
        Logins.Logout(
            select: Self.select(acceptedAID ?? aids[0]), command: .logOut(reference: reference), isReliable: isReliable)
    }

    private static func select(_ id: [UInt8]) -> CardCommand { CardCommand("SELECT", ins: 0xA4, p1: 0x04, data: id) }

    /// How a command or an answer that outgrows a short APDU travels.
    package enum Length {
        case chained
        /// It saves exchanges. A card or a reader that refuses it gets a chain.
        case preferablyExtended
        case extended
    }

    /// Returns any answer but that of a missed touch.
    package func send(_ command: CardCommand, length: Length = .chained) throws -> ResponseAPDU {
        try select()
        let answer: ResponseAPDU
        do {
            answer = try exchange(command, length: length)
        } catch Interruption.fault where command.touch == .certain {
            // Some drivers give up before the key does (Yubico.NET.SDK issue 34). Starting again would only wait again.
            throw CardError(.missedTouch, "The reader gave up while the key waited for a touch. Call again.")
        }
        // A YubiKey says what it says of a missing PIN. The others are CanoKey's words.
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
    /// An interindustry command that takes whatever answer comes.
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
    /// Throws unless the card has succeeded. Whatever PIN a command with a touch needs must have been verified.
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
