import Bytes

/// The bytes of a command, with what a trace, a cancel and an error must know about it.
package struct CardCommand: Sendable {
    package enum Effect: Sendable {
        /// Nothing that a user could notice outlasts it.
        case none
        /// It may change the card for good.
        case persistent
        /// Persistent, and the card is of no use until the next command, so no cancel may come between them.
        case firstOfPair
        /// It fetches the rest of the previous command's answer.
        case continuation
    }

    package enum Origin: Sendable {
        case application
        /// The host wrote it, and nothing is known of what it does.
        case host
        /// As `host`, and not a byte of it may be changed to suit the reader.
        case hostVerbatim
    }

    /// Whether the card waits for a finger before it answers.
    package enum Touch: Sendable {
        case never
        /// The card does not tell, or it remembers a touch for a while.
        case possible
        case certain
    }

    package var name: String
    package var bytes: [UInt8]
    package var effect: Effect
    /// What to tell the user if the request ends without learning what this command did.
    package var advice: String?

    /// How long the reader may take to answer it.
    package var timeout = Duration.seconds(30)
    /// The instruction that fetches the rest of an answer that ends with 61xx: GET RESPONSE, unless the application
    /// has one of its own.
    package var getResponseINS: UInt8 = 0xC0

    /// Whether so much of an answer is all that is wanted, so that the rest need not be fetched.
    package var isEnough: (@Sendable ([UInt8]) -> Bool)?
    package var origin = Origin.application
    package var touch = Touch.never

    package init(_ name: String, _ bytes: [UInt8], effect: Effect = .none, advice: String? = nil) {
        self.name = name
        self.bytes = bytes
        self.effect = effect
        self.advice = advice
    }
}

/// The seam between card code and a card: one command out, one answer back, blocking.
package protocol CardChannel: AnyObject {
    func transmit(_ command: CardCommand) throws -> ResponseAPDU
}

/// Thrown by a channel in place of sending a command: the card has not seen it.
package struct Cancelled: Error {
    package init() {}
}

extension CardChannel {
    /// Sends a command and gathers an answer that the card hands out in pieces (61xx).
    ///
    /// With `correctingLength`, an answer of 6Cxx sends the command once more with the Le it names.
    package func exchange(_ command: CardCommand, correctingLength: Bool = true) throws -> ResponseAPDU {
        let maxRounds = 1024
        let maxBytes = 1 << 20
        var response = try correctingLength ? transmitCorrectingLength(command) : transmit(command)
        guard response.status.sw1 == 0x61 else { return response }
        var rounds = 0
        var classes = command.getResponseClasses[...]
        func fetch(_ length: Int) throws -> ResponseAPDU {
            while true {
                let apdu = APDU(cla: classes[classes.startIndex], ins: command.getResponseINS, le: length)
                var fetch = CardCommand("GET_RESPONSE", apdu.encoded, effect: .continuation)
                fetch.origin = command.origin
                let piece = try transmitCorrectingLength(fetch)
                guard piece.status == .classNotSupported, classes.count > 1 else { return piece }
                classes.removeFirst()
            }
        }
        while response.status.sw1 == 0x61 {
            if command.isEnough?(response.data) == true { return ResponseAPDU(response.data) }
            rounds += 1
            guard rounds <= maxRounds, response.data.count <= maxBytes else { throw BadResponse.endless }
            let piece = try fetch(response.status.announcedLength)
            response.data += piece.data
            response.status = piece.status
        }
        return response
    }

    /// As `exchange`, in short APDUs only: data that one cannot hold goes as a chain of commands.
    ///
    /// A card that refuses a piece gets no more of them, and its refusal is the answer.
    package func exchangeWithCommandChaining(_ command: CardCommand) throws -> ResponseAPDU {
        var (leading, apdu) = try APDU(parsing: command.bytes).commandChain(maxLc: APDU.maxShortLc)
        for piece in leading {
            // A card acts on a chain only at its end, so a cancel may still come between the pieces.
            let response = try transmit(CardCommand(command.name, piece.encoded))
            guard response.status == .success else { return response }
        }
        apdu.le = apdu.le.map { min($0, APDU.maxShortLe) }
        var last = command
        last.bytes = apdu.encoded
        // Sent again with another Le, the last piece would be taken for a whole command.
        return try exchange(last, correctingLength: leading.isEmpty)
    }

    /// Sends a command of the host's own, of which nothing is known but that it may last. A raw one gets no follow-up.
    package func relay(_ bytes: [UInt8], isRaw: Bool = false) throws -> ResponseAPDU {
        var command = CardCommand("TRANSMIT", bytes, effect: .persistent)
        command.origin = isRaw ? .hostVerbatim : .host
        return try withoutResuming(because: "A raw APDU is never repeated: it may have been carried out.") {
            try isRaw ? transmit(command) : exchange(command)
        }
    }

    private func transmitCorrectingLength(_ command: CardCommand) throws -> ResponseAPDU {
        let response = try transmit(command)
        // A command with data and no Le asks for no answer. It may hold a PIN, so it is never sent twice.
        guard response.status.sw1 == 0x6C, var apdu = try? APDU(parsing: command.bytes),
            apdu.le != nil || apdu.data.isEmpty
        else { return response }
        apdu.le = response.status.announcedLength
        var corrected = command
        corrected.bytes = apdu.encoded
        return try transmit(corrected)
    }
}

extension CardCommand {
    /// The class bytes with which the rest of its answer can be asked for, the likeliest first.
    ///
    /// ISO 7816-4 has the interindustry class of the same logical channel. Some cards want the command's own, above all
    /// after A0 or C0, and answer 6E00 to any other (pcsc-sharp issue 97).
    fileprivate var getResponseClasses: [UInt8] {
        guard let own = bytes.first, own != APDU.readerClass else { return [0x00] }
        if own == 0xA0 || own == 0xC0 { return [own, 0x00] }
        let interindustry = own & 0x40 == 0 ? own & 0x03 : own & 0x4F
        return own < 0x80 ? [interindustry] : [interindustry, own]
    }
}
