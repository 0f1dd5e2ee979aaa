import LibCrypto

/// The CSCA certificates that a user trusts, their revocation lists, and signers' certificates, which prove nothing.
package struct TrustStore: Sendable {
    /// A file that counts for nothing, or a part of one.
    package struct Skipped: Sendable {
        package let path: String
        package let why: String

        package init(path: String, why: String) {
            self.path = path
            self.why = why
        }
    }

    package struct Summary: Sendable {
        package var certificates = 0
        package var revocationLists = 0
        /// Those with a CSCA.
        package var countries: [String] = []
        /// Those with a CSCA whose every CRL is past its next update.
        package var overdue: [String] = []
        package var skipped: [Skipped] = []
    }

    private var files: [(path: String, file: TrustFile)] = []
    package var skipped: [Skipped] = []

    package init() {}

    /// `path` names the file in messages.
    package mutating func add(_ file: TrustFile, path: String) { files.append((path, file)) }

    /// Every certificate in DER, whatever it is for.
    package var allCertificates: Set<[UInt8]> {
        Set(files.lazy.flatMap { $0.file.certificates.values.joined() }.map(\.der))
    }

    /// Every CRL in DER.
    package var allRevocationLists: [[UInt8]] { files.flatMap { $0.file.revocationLists.values.joined() } }

    /// The certificates with this serial number or key id.
    func certificates(withID id: [UInt8]) -> [Certificate] {
        files.lazy.flatMap { $0.file.certificates.values.joined() }.filter { $0.ids.contains(id) }
            .compactMap { try? Certificate(der: $0.der) }
    }

    func state(_ country: String?) throws -> StateTrust {
        var seen: Set<[UInt8]> = []
        let entries = files.flatMap { $0.file.certificates[country] ?? [] }
        let authorities = entries.filter { $0.mayBeAuthority && seen.insert($0.der).inserted }
            .compactMap { try? Certificate(der: $0.der) }.filter(\.maySignCertificates)
        var state = StateTrust(country: country, authorities: authorities)
        for (path, file) in files {
            for der in file.revocationLists[country] ?? [] where seen.insert(der).inserted {
                try state.add(RevocationList(der: der), from: path)
            }
        }
        return state
    }

    /// Checks every CRL, where verifying a document checks only its own state's.
    package func summary() throws -> Summary {
        var summary = Summary(skipped: skipped)
        summary.certificates = allCertificates.count
        let countries = Set(files.flatMap { Array($0.file.certificates.keys) + $0.file.revocationLists.keys })
        for country in countries.sorted(by: { $0 ?? "" < $1 ?? "" }) {
            let state = try state(country)
            summary.revocationLists += state.lists.count + state.unverifiedLists.count
            summary.skipped += state.unverifiedLists.map { Skipped(path: $0.path, why: $0.why) }
            guard let country, !state.authorities.isEmpty else { continue }
            summary.countries.append(country)
            if state.hasOverdueAuthority { summary.overdue.append(country) }
        }
        return summary
    }
}
