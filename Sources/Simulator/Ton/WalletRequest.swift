import SmartCard

/// A command as the wallet applet reads it.
struct WalletRequest {
    let apdu: APDU
    /// Whether the power fails while it runs.
    let isTorn: Bool

    init(_ apdu: APDU, isTorn: Bool) {
        self.apdu = apdu
        self.isTorn = isTorn
    }

    /// P1 of the first piece of an upload, which rewinds it.
    var isFirstPiece: Bool { apdu.p1 == 0 }
    var isCommit: Bool { apdu.p1 == 2 }
    var requestedLength: Int { apdu.le ?? 256 }

    /// The applet reads its fields before it checks Lc; past the data it finds zeros.
    func byte(at offset: Int) -> Int { apdu.data.indices.contains(offset) ? Int(apdu.data[offset]) : 0 }

    /// Java Card has only signed shorts.
    func short(at offset: Int) -> Int { Int(Int16(truncatingIfNeeded: byte(at: offset) << 8 | byte(at: offset + 1))) }

    func data(count: Int) throws(Failure) -> [UInt8] {
        try require(apdu.data.count == count, else: .wrongLength)
        return apdu.data
    }

    func expect(le: Int) throws(Failure) { try require(apdu.le == le, else: .wrongLength) }

    /// An answer that Le must announce exactly.
    func answer(_ bytes: [UInt8]) throws(Failure) -> [UInt8] {
        try expect(le: bytes.count)
        return bytes
    }

    /// Marks the point at which a torn command stops. What it has changed by then stays changed.
    func powerMayFail() throws(Failure) { try require(!isTorn, else: .noPreciseDiagnosis) }
}
