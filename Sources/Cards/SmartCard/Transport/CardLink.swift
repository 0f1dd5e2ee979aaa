import Bytes
import Posix

/// A transport for the length of one transaction, with what lies between an APDU and the wire: T=0, readers that carry
/// only short APDUs, and telling a removal from a fault. It also logs the card out.
package final class CardLink {
    let insertion: Insertion
    private let transport: any CardTransport
    private let limits: ReaderLimits
    private let readFeatures: () -> ReaderFeatures?
    private let isTracing: Bool
    /// The SELECT by AID that is in force, as far as this transaction has shown.
    private var lastSelect: [UInt8]?

    /// `readFeatures` asks the reader's driver what it can do.
    package init(
        over transport: any CardTransport, insertion: Insertion = Insertion(), limits: ReaderLimits = ReaderLimits(),
        isTracing: Bool = false, readFeatures: @escaping () -> ReaderFeatures? = { nil }
    ) {
        self.transport = transport
        self.insertion = insertion
        self.limits = limits
        self.isTracing = isTracing
        self.readFeatures = readFeatures
    }

    var atr: ATR { transport.atr }

    var carriesExtendedAPDUs: Bool {
        learnFeatures()
        return limits.carriesExtendedAPDUs
    }

    // MARK: Commands

    /// Throws for a command that cannot get to the card, so that nothing is noted as sent.
    func checkDeliverable(_ command: CardCommand) throws {
        if atr.isStorageTag, let cla = command.bytes.first, cla != APDU.readerClass {
            if command.origin == .application { throw WrongCard.storageTag }
            // A proprietary class may be a vendor's own command to its reader.
            let isInterindustry = cla < 0x80
            if isInterindustry { throw Undeliverable.forStorageTag }
        }
        if limits.isTooLong(command.bytes) { throw Undeliverable.tooLong(bytes: command.bytes.count) }
    }

    /// Throws an `Interruption` if no response comes.
    func transmit(_ command: CardCommand) throws -> [UInt8] {
        let isSelect = command.bytes.dropFirst().starts(with: [0xA4, 0x04])
        if isSelect || command.origin != .application { lastSelect = nil }
        let response = try transmitAsTPDU(command)
        let sw1 = response.dropLast().last
        if isSelect, command.origin == .application, sw1 == 0x90 || sw1 == 0x61 { lastSelect = command.bytes }
        return response
    }

    /// Throws an `Interruption` if the card does not come back from it.
    func reset() throws {
        do { try resetTransport() } catch { throw diagnose(error, sending: []) }
    }

    private func transmitAsTPDU(_ command: CardCommand) throws -> [UInt8] {
        guard let tpdu = t0TPDU(for: command) else { return try send(command.bytes, named: command.name) }
        let response = try send(tpdu, named: command.name)
        let wantsLe = insertion.t0Mapping.learn(fromAnswer: response, to: command)
        guard wantsLe else { return response }
        // An application's command may have used up a challenge, so its work starts again. A host's was just refused.
        guard command.origin == .host else {
            try reset()
            throw Interruption.fault("The card wants an Le that T=0 has no place for.")
        }
        return try send(command.bytes, named: command.name)
    }

    /// Nil if the command goes as it is.
    private func t0TPDU(for command: CardCommand) -> [UInt8]? {
        guard transport.isT0, !atr.isContactless, command.origin != .hostVerbatim else { return nil }
        return insertion.t0Mapping.shortened(command.bytes)
    }

    private func send(_ bytes: [UInt8], named name: String) throws -> [UInt8] {
        do { return try exchange(bytes, named: name) } catch { throw diagnose(error, sending: bytes) }
    }

    private func exchange(_ bytes: [UInt8], named name: String) throws -> [UInt8] {
        let start = isTracing ? Instant.now : nil
        var response: [UInt8] = []
        defer { if let start { Self.trace(name, bytes, response, since: start) } }
        response = try transport.transmit(bytes)
        limits.noteCarried(bytes, answer: response)
        insertion.t0Mapping.learn(fromSuccessOf: bytes)
        return response
    }

    /// Only the header and the lengths, since the data may be a PIN.
    private static func trace(_ name: String, _ command: [UInt8], _ response: [UInt8], since start: Instant) {
        let result = (try? ResponseAPDU(parsing: response)).map { "\($0.status) in=\($0.data.count)" } ?? "no answer"
        let time = (Instant.now - start).microseconds
        Log.write("apdu \(name) \(command.prefix(4).hex) out=\(command.count) -> \(result) \(time)us")
    }

    // MARK: Failures

    /// The one place that tells a removed card from a reader that fails. A card that is still there gets a reset, without
    /// which a T=1 link stays dead (libccid's proto-t1.c) and a tag stays idle.
    private func diagnose(_ failure: any Error, sending command: [UInt8]) -> any Error {
        guard let cause = failure.causeOfMissingResponse else { return failure }
        if transport.hasCardLeft() { return Interruption.removal }
        do {
            try resetTransport()
        } catch {
            guard error.causeOfMissingResponse != nil else { return error }
            if transport.hasCardLeft() { return Interruption.removal }
            return ReaderError.noAnswer("The card does not answer to a reset.")
        }
        let isLong = command.count > APDU.maxShortLength
        if isLong { learnFeatures() }
        limits.noteFailed(command)
        insertion.t0Mapping.learn(fromFailureOf: command)
        return Interruption.fault(isLong ? "The reader may be unable to carry \(command.count) bytes." : cause)
    }

    private func learnFeatures() {
        if limits.features == nil { limits.features = readFeatures() }
    }

    // MARK: Letting the card go

    /// Sends each application's own logout. A failure is not diagnosed: it only leaves the card in need of a reset.
    func logOut() {
        insertion.logins.logOut(selected: lastSelect) { command in
            try? ResponseAPDU(parsing: exchange(t0TPDU(for: command) ?? command.bytes, named: command.name)).status
        }
    }

    /// Ends the logins that only a reset ends. If that fails the card has left, and has forgotten them anyway.
    func resetIfLoggedIn() {
        if insertion.logins.needsReset { try? resetTransport() }
    }

    func resetTransport() throws {
        let start = Instant.now
        lastSelect = nil
        try transport.reset()
        insertion.logins.noteReset()
        if isTracing { Log.write("reset \((.now - start).microseconds)us") }
    }
}

extension Error {
    /// Nil for a failure of the reader's service, which says nothing about the card.
    fileprivate var causeOfMissingResponse: String? {
        guard let error = self as? ReaderError else { return "\(self)." }
        guard case .noAnswer(let cause) = error else { return nil }
        return cause
    }
}
