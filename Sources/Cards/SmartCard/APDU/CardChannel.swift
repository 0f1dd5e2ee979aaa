import Bytes

/// The seam between card code and a card: one command out, one answer back, blocking.
package protocol CardChannel: AnyObject {
    func transmit(_ command: CardCommand) throws -> ResponseAPDU
}

/// Thrown by a channel in place of sending a command: the card has not seen it.
package struct Cancelled: Error {
    package init() {}
}

extension CardChannel {
    /// Sends a command, and follows 61xx with GET RESPONSE: response chaining (ISO 7816-4, 5.3.4 and 11.7.1).
    ///
    /// With `correctingLength`, an answer of 6Cxx sends the command once more with the Le it names.
    package func exchange(_ command: CardCommand, correctingLength: Bool = true) throws -> ResponseAPDU {
        let maxRounds = 1024
        let maxBytes = 1 << 20
        var response = try correctingLength ? transmitCorrectingLength(command) : transmit(command)
        var isFull = response.data.count == APDU.maxShortLe
        var mayHaveMore: Bool { command.asksAgainAfterFullResponse && isFull && response.status == .success }
        guard response.status.sw1 == 0x61 || mayHaveMore else { return response }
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
        while response.status.sw1 == 0x61 || mayHaveMore {
            if command.isEnough?(response.data) == true { return ResponseAPDU(response.data) }
            rounds += 1
            guard rounds <= maxRounds, response.data.count <= maxBytes else { throw BadResponse.endless }
            let length = response.status.announcedLength
            let piece = try fetch(length)
            // Nothing was pending after all.
            if response.status == .success, piece.data.isEmpty { break }
            isFull = piece.data.count == length && length >= APDU.maxShortLc
            response.data += piece.data
            response.status = piece.status
        }
        return response
    }

    /// As `exchange`, in short APDUs only: long data goes by command chaining (ISO 7816-4, 5.3.3).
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

    /// Sends a command that the host wrote, which may change the card. With `isRaw`, 61xx and 6Cxx are not followed.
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
    /// The CLA bytes to try for GET RESPONSE after this command, the likeliest first.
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
