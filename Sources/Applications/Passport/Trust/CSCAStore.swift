import LibCrypto
import SmartCard
import Trust

/// The CSCA certificates that a user trusts, with their CRLs. Whatever is put into it is believed.
public struct CSCAStore: Sendable {
    package struct Summary: Sendable {
        package var certificates = 0
        package var revocationLists = 0
        /// Those with a CSCA.
        package var countries: [String] = []
        /// Those with a CSCA whose every CRL is past its next update.
        package var overdue: [String] = []
        package var skipped: [TrustStore.Skipped] = []
    }

    private var store: TrustStore
    private var files: [(path: String, file: TrustFile)] { store.files }

    /// An empty store, under which no document is authentic.
    public init() { store = TrustStore() }

    package init(_ store: TrustStore) { self.store = store }

    /// Adds a file of certificates, master lists or CRLs, in PEM, DER, PKCS #7 or LDIF. One that is not understood whole throws.
    public mutating func add(_ file: [UInt8], named name: String) throws {
        do { store.add(try TrustFile(parsing: file), path: name) } catch {
            throw CardError(.corrupt, "\(name.debugDescription) \(error.cause).")
        }
    }

    /// The certificates with this serial number or key id, for a SOD that lacks its signer's.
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
        var summary = Summary(skipped: store.skipped)
        summary.certificates = store.allCertificates.count
        let countries = Set(files.flatMap { Array($0.file.certificates.keys) + $0.file.revocationLists.keys })
        for country in countries.sorted(by: { $0 ?? "" < $1 ?? "" }) {
            let state = try state(country)
            summary.revocationLists += state.lists.count + state.unverifiedLists.count
            summary.skipped += state.unverifiedLists.map { TrustStore.Skipped(path: $0.path, why: $0.why) }
            guard let country, !state.authorities.isEmpty else { continue }
            summary.countries.append(country)
            if state.hasOverdueAuthority { summary.overdue.append(country) }
        }
        return summary
    }
}
