import Passport
import Simulator
import SmartCard
import Testing
import TonCard

// The public products, over a bare transport: nothing here knows the desk or JSON-RPC.

private let sample = ActivationData.sample

private func sampleKeys() throws -> MemoryKeyStore {
    let keys = MemoryKeyStore()
    try keys.add(
        MACKey(password: sample.password, commonSecret: sample.commonSecret),
        for: #require(SerialNumber(sample.serialNumber)))
    return keys
}

/// Presents the card, lifts it once after so many responses, and brings it back. Returns the reasons for each tap too.
private func lifting<Value>(
    _ card: VirtualCard, after responses: Int?, losingResponse: Bool = false, _ work: (CardConnection) throws -> Value
) throws -> (value: Value, taps: [TapReason]) {
    var taps: [TapReason] = []
    let value = try withCard(
        from: { reason in
            taps.append(reason)
            return card.tap(liftedAfter: taps.count == 1 ? responses : nil, losingResponse: losingResponse)
        }, work)
    return (value, taps)
}

@Suite struct LibraryTests {
    /// The seventh command holds the PIN, which is never sent again unasked.
    @Test(arguments: [0, 1, 2, 3, 4, 6, 7])
    func aTonCardSignsAcrossARemoval(responses: Int) throws {
        let keys = try sampleKeys()
        let (signature, taps) = try lifting(.sampleTonCard(), after: responses) {
            try TonCard(on: $0, keys: keys).sign([0xA4, 0x56], index: 65, pin: .factory)
        }
        #expect(
            taps == [.noCard, .removed] && signature.prefix(4) == [0x2D, 0x9B, 0x9C, 0xE7] && signature.count == 64)
    }

    @Test func aPINWhoseResponseWasLostIsNotSentAgain() throws {
        let keys = try sampleKeys()
        #expect(throws: FinalInterruption.self) {
            try lifting(.sampleTonCard(), after: 5, losingResponse: true) {
                try TonCard(on: $0, keys: keys).verify(.factory)
            }
        }
    }

    @Test(arguments: 0..<26, [false, true])
    func eachOperationOfAClosureHappensOnce(responses: Int, losingResponse: Bool) throws {
        let keys = try sampleKeys()
        var runs = 0
        let (stored, taps) = try lifting(.sampleTonCard(), after: responses, losingResponse: losingResponse) {
            connection in
            runs += 1
            let card = TonCard(on: connection, keys: keys)
            let ids = try [[1], [2, 2], [3]].map(card.addKey)
            return (try card.key(ids[1]), try card.keyCount())
        }
        #expect(stored == ([2, 2], 3) && runs == 1 && taps == [.noCard, .removed])
    }

    @Test(arguments: [0, 3, 9, 14, 18])
    func aPassportIsReadAcrossARemoval(responses: Int) throws {
        let (card, mrz, csca) = try VirtualCard.samplePassport()
        var trust = CSCAStore()
        try trust.add(csca, named: "Utopia")
        let (inspection, taps) = try lifting(card, after: responses) {
            try Passport(on: $0).read(password: MRZ(typed: mrz).password)
        }
        let document = try inspection.conclusion(trust: trust)
        #expect(
            taps == [.noCard, .removed] && document.mrz.surname == "SPECIMEN" && document.verification.chip == .genuine)
        #expect(try !inspection.conclusion(trust: CSCAStore()).verification.isAuthentic)
    }

    @Test func aWrongCardIsPassedOverBeforeAndAfterARemoval() throws {
        let (ton, passport) = (try VirtualCard.sampleTonCard(), try VirtualCard.samplePassport().card)
        var cards = [(passport, nil), (ton, 3), (passport, nil), (ton, nil)] as [(VirtualCard, Int?)]
        var taps: [TapReason] = []
        let keys = try sampleKeys()
        let count = try withCard(
            from: { reason in
                taps.append(reason)
                let (card, responses) = cards.removeFirst()
                return card.tap(liftedAfter: responses)
            }, { try TonCard(on: $0, keys: keys).keyCount() })
        #expect(count == 0 && taps == [.noCard, .wrongCard, .removed, .wrongCard])
    }

    @Test func theGuardsHold() throws {
        let keys = try sampleKeys()
        func failure(of operation: () throws -> Any) -> CardError.Kind? {
            do { _ = try operation() } catch { return (error as? CardError)?.kind }
            return nil
        }
        _ = try lifting(.sampleTonCard(), after: nil) { connection in
            let card = TonCard(on: connection, keys: keys)
            #expect(failure(of: card.resetWallet) == .guarded(.unnamedCard))
            #expect(failure { try card.sign([], index: 0, pin: .factory) } == .badParam("message"))
            #expect(failure { try card.publicKey(index: -1) } == .badParam("index"))
            for wrong in 1000..<1009 { #expect(failure { try card.verify(#require(PIN("\(wrong)"))) } == .wrongPIN) }
            #expect(failure { try card.verify(.factory) } == .guarded(.lastPinTry))
            card.forcedGuards = [.lastPinTry]
            try card.verify(.factory)
            #expect(try card.sign([1], index: 0).count == 64)
        }
    }

    @Test func aConnectionThatHasEscapedItsClosureSendsNothing() throws {
        let (connection, _) = try lifting(.sampleTonCard(), after: nil) { $0 }
        #expect(throws: (any Error).self) { try connection.send(APDU(cla: 0, ins: 0xA4)) }
    }
}
