import Bytes
import LibCrypto
import SmartCard

/// One pass over a chip: its files, and every proof that it can give. After a removal the proofs are asked for again.
public struct Inspection {
    private static let dodgingAdvice = "A copy could pretend so: try another reader."

    private let chip: ChipAccess
    private let sod: SecurityObject
    private var files: LDSFiles
    /// Nil unless the SOD vouches for it, and it makes sense.
    private var signedDG14: SecurityInfos?
    private var findings = Verification()
    /// What the chip answered to Active Authentication, right or wrong.
    public private(set) var signature: [UInt8]?

    private var dg14: SecurityInfos { signedDG14 ?? SecurityInfos() }

    /// The SOD comes first, since it tells which files there are.
    init(_ chip: ChipAccess) throws {
        guard let bytes = try chip.read(.sod) else { throw CardError.damaged("The SOD") }
        self.chip = chip
        sod = try SecurityObject(bytes)
        files = [.sod: bytes]
    }

    mutating func read(groups: Set<Int>?, withCOM: Bool, challenge: [UInt8]?) throws {
        if let bytes = try readKeyGroup(14), let infos = try? SecurityInfos(dg14: bytes) {
            signedDG14 = infos
            try authenticateChip()
        }
        let wanted = groups ?? Set([7, 11, 12].filter(sod.lists)).union([2])
        for group in wanted.union([1]).sorted() where files[.dataGroup(group)] == nil {
            if try read(.dataGroup(group)) == nil {
                findings.note(.groupUnreadable, "The chip did not give DG\(group).")
            }
        }
        do {
            if withCOM { _ = try read(.com) }
        } catch is CardError {
            // Nothing relies on it.
            findings.note(.groupUnreadable, "The chip's COM is damaged.")
        }
        // Last, since a chip that cannot send a long signature may drop the channel over it.
        if let bytes = try readKeyGroup(15) { try authenticateActively(dg15: bytes, challenge: challenge) }
    }

    package var access: Access { chip.access ?? Access(suite: nil) }

    /// Verifies what was read. It needs the chip no longer.
    public func conclusion(trust: CSCAStore) throws -> Document {
        var inspection = self
        return try inspection.conclude(trust: trust)
    }

    private mutating func conclude(trust: CSCAStore) throws -> Document {
        files[.cardAccess] = chip.masterFile?.cardAccess
        files[.cardSecurity] = chip.cardSecurity
        var document = try Document(files: files, sod: sod, dg14: signedDG14, trust: trust)
        checkMappingProof(for: document)

        let offered = chip.masterFile?.infos.paceSuites ?? []
        if !dg14.paceSuites.allSatisfy(offered.contains) || (chip.access?.suite == nil && !offered.isEmpty) {
            findings.note(.accessDowngraded, "The chip was opened with a weaker protocol than its issuer gave it.")
        }
        if !findings.hasChipProof, findings.chip != .failed {
            if chip.mappingProof == nil || !dg14.paceSuites.contains(where: { $0 == chip.access?.suite }),
                dg14.paceSuites.contains(where: { $0.mapping == .chipAuthentication })
            {
                findings.note(
                    .chipProofUndeliverable,
                    "DG14 promises a proof within PACE, and the chip did not take part in it. " + Self.dodgingAdvice)
            }
            findings.note(.chipNotProven, "The chip gave no proof of its own, so it could be a copy.")
        }
        document.verification.reasons += findings.reasons
        document.verification.hasChipProof = findings.hasChipProof
        return document
    }

    private mutating func read(_ file: LDSFile) throws -> [UInt8]? {
        let connection = chip.connection
        // Only the portrait is long enough to be worth telling about.
        let isLong = file == .dataGroup(2)
        files[file] = try chip.read(file) {
            if isLong { connection.report(done: $0, total: $1, Stage("readingPortrait", "Reading the portrait")) }
        }
        return files[file]
    }

    /// A key is of use only if the SOD vouches for it. Hiding one is how a copy would avoid the proof.
    private mutating func readKeyGroup(_ group: Int) throws -> [UInt8]? {
        guard sod.lists(group) else { return nil }
        let bytes = try read(.dataGroup(group))
        if bytes == nil {
            findings.note(.keyGroupWithheld, "The SOD lists DG\(group), and the chip withheld it, as a copy would.")
        }
        return try sod.vouches(for: group, bytes) ? bytes : nil
    }

    private mutating func authenticateChip() throws {
        if dg14.hasUnusableChipKey {
            findings.note(.chipKeyUnusable, "DG14 has a key of a kind that cannot be used here.")
        }
        if let proof = chip.mappingProof, dg14.chipKeys.contains(where: proof.fits) { return }
        guard let authentication = dg14.chipAuthentication else { return }
        // Twice, so that one garbled response does not make a real chip count as a copy.
        var failures = 0
        while failures < 2 {
            let channel = try chip.open()
            let adaptations = chip.sender.adaptations
            do {
                try authentication.run(on: channel, random: chip.random, sender: chip.sender)
                // Any answer under the new keys is the proof, so it may as well bring DG1.
                try chip.beginReading(.dataGroup(1), on: channel)
                findings.hasChipProof = true
                return
            } catch {
                if error.interruptsOperation { throw error }
                // There is no telling which keys the chip has now.
                channel.keys = nil
                if !chip.sender.hasFailedOverLength {
                    failures += 1
                } else if chip.sender.adaptations == adaptations {
                    guard failures == 0 else { break }
                    return findings.note(
                        .chipProofUndeliverable,
                        "The chip or its reader takes no command long enough for the key of DG14. " + Self.dodgingAdvice
                    )
                }
            }
        }
        findings.note(.chipAuthenticationFailed, "The chip does not have the private key of DG14: it may be a copy.")
    }

    private mutating func authenticateActively(dg15: [UInt8], challenge: [UInt8]?) throws {
        guard let key = try? ActiveAuthentication(dg15: dg15, hash: dg14.activeAuthenticationHash) else {
            return findings.note(.chipKeyUnusable, "DG15 has a key of a kind that cannot be used here.")
        }
        var request = SignatureRequest(for: key, on: chip)
        switch try request.run(challenge: challenge) {
        case .proved:
            findings.hasChipProof = true
        case .failed:
            findings.note(
                .activeAuthenticationFailed, "The chip does not have the private key of DG15: it may be a copy.")
        case .undeliverable:
            findings.note(
                .chipProofUndeliverable,
                "The chip or its reader gives no answer long enough for a signature by the key of DG15. "
                    + Self.dodgingAdvice)
        }
        signature = request.signature
    }

    private mutating func checkMappingProof(for document: Document) {
        guard let proof = chip.mappingProof else { return }
        var signedKeys = dg14.chipKeys
        var otherKeys = [ChipKey]()
        if let (signed, signing) = document.cardSecurity,
            signed.contentType == .bsi + [3, 2, 1],
            let keys = try? SecurityInfos(TLV(parsing: signed.content)).chipKeys
        {
            // CardSecurity names no holder. Without a tie to this SOD, it could come from another document's real chip.
            let isTied =
                signing.signer?.sha256 == document.verification.signer?.sha256
                || dg14.paceSuites.contains { $0 == chip.access?.suite }
            if signing.passive == .valid, isTied { signedKeys += keys } else { otherKeys = keys }
        }
        // Where the issuer promises this proof, a copy must not get off by hiding or replacing CardSecurity.
        let isOwed =
            document.verification.passive == .valid && !findings.hasChipProof
            && dg14.paceSuites.contains { $0 == chip.access?.suite }
        if signedKeys.contains(where: proof.fits) {
            findings.hasChipProof = true
        } else if isOwed || (!(signedKeys + otherKeys).isEmpty && !otherKeys.contains(where: proof.fits)) {
            findings.note(
                .chipMappingFailed, "The chip does not have the private key of CardSecurity: it may be a copy.")
        }
    }
}
