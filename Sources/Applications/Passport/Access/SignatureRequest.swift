import SmartCard

/// Asks a chip for the signature of Active Authentication, in each way that real chips need.
struct SignatureRequest {
    enum Outcome {
        case proved
        case failed
        /// The signature is too long for a short answer, and no longer one got through.
        case undeliverable
    }

    private static let extended = 65_536
    /// A signature in DER has one of three lengths each time, so a chip that wants the exact one may object often.
    private static let maxCorrections = 32

    private let key: ActiveAuthentication
    private let chip: ChipAccess
    private(set) var signature: [UInt8]?

    init(for key: ActiveAuthentication, on chip: ChipAccess) {
        self.key = key
        self.chip = chip
    }

    /// It asks twice, so that one garbled response does not make a real chip count as a copy.
    mutating func run(challenge given: [UInt8]?) throws -> Outcome {
        let isLong = key.signatureSize > (chip.access?.cipher ?? .aes128).capacity(ofAnswer: 256)
        var lengths = (isLong ? lengthsForLongSignature : [256, 256])[...]
        var corrections = 0
        // A chip has failed only if a whole signature could have reached us.
        var couldHaveAnswered = !isLong
        while let le = lengths.popFirst() {
            let challenge = try given ?? chip.random.bytes(8)
            let (answer, status) = try send(challenge, le: le)
            if let status, status.sw1 == 0x6C, corrections < Self.maxCorrections {
                corrections += 1
                lengths.insert(status.announcedLength, at: lengths.startIndex)
            }
            guard let answer else { continue }
            let mayBeCutOff = answer.isEmpty || (192..<max(192, key.signatureSize - 1)).contains(answer.count)
            let isWhole = !isLong || le == Self.extended || !mayBeCutOff
            if isWhole, !answer.isEmpty { signature = answer }
            if try key.verifies(answer, of: challenge) {
                signature = answer
                return .proved
            }
            if isWhole { couldHaveAnswered = true }
        }
        return couldHaveAnswered ? .failed : .undeliverable
    }

    /// Asked with a short Le, some chips cut a long signature off; others know only the short form, and use 61xx.
    private var lengthsForLongSignature: [Int] {
        switch (chip.connection.carriesExtendedAPDUs, chip.hasAskedForExtendedSignature) {
        case (true, false): [Self.extended, 256]
        // A reader may carry more than its driver claims, and it may have been a hand that ended the first try.
        case (true, true), (false, false): [256, Self.extended]
        case (false, true): [256, 256]
        }
    }

    /// INTERNAL AUTHENTICATE (Doc 9303-11, 6.1). Returns the signature, or else the status of a refusal if there is one.
    private func send(_ challenge: [UInt8], le: Int) throws -> ([UInt8]?, StatusWord?) {
        let channel = try chip.open()
        if le == Self.extended { chip.hasAskedForExtendedSignature = true }
        do {
            let answer = try channel.send("INTERNAL_AUTHENTICATE", APDU(cla: 0, ins: 0x88, data: challenge, le: le))
            // A chip that understands the command and has no key has answered, with nothing.
            return (answer.status.isAboutLength ? nil : answer.data, answer.status)
        } catch  where !error.interruptsOperation {
            return (nil, (error as? SecureChannel.Broken)?.bareStatus)
        }
    }
}
