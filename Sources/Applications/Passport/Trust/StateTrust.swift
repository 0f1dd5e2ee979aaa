import LibCrypto
import SmartCard

/// The CSCAs and CRLs of one country code.
struct StateTrust {
    struct List {
        let crl: RevocationList
        let issuer: Certificate
    }

    /// A CRL that nothing in trust can vouch for.
    struct UnverifiedList {
        let crl: RevocationList
        let path: String
        let why: String
    }

    struct Revocation {
        var isChecked = false
        var isRevoked = false
        var isOverdue = false
        /// Why a CRL that lists the signer does not count.
        var doubt: String?
    }

    let country: String?
    let authorities: [Certificate]
    private(set) var lists: [List] = []
    private(set) var unverifiedLists: [UnverifiedList] = []
    /// A state may have hundreds of CSCAs of one name, so a CRL's own is looked for by its key id, and then from where
    /// the last one was found.
    private let placesByKeyID: [[UInt8]?: [Int]]
    private var lastIssuerPlace = 0
    /// The serial numbers on any of `lists`.
    private var listed: Set<[UInt8]> = []

    init(country: String?, authorities: [Certificate]) {
        self.country = country
        self.authorities = authorities
        placesByKeyID = Dictionary(grouping: authorities.indices) { authorities[$0].keyID }
    }

    mutating func add(_ crl: RevocationList, from path: String) throws(CardError) {
        func isIssuer(_ place: Int) -> Bool {
            crl.names(authorities[place]) && crl.signature(by: authorities[place]) == .good
        }
        let likely = crl.authorityKeyID.flatMap { placesByKeyID[$0] } ?? []
        let inTurn = authorities.indices.lazy.map { [self] in ($0 + lastIssuerPlace) % authorities.count }
        if let place = likely.first(where: isIssuer) ?? inTurn.first(where: isIssuer) {
            lastIssuerPlace = place
            listed.formUnion(crl.serialNumbers)
            return lists.append(List(crl: crl, issuer: authorities[place]))
        }
        let named = authorities.filter(crl.names)
        guard named.isEmpty else {
            let cause =
                named.contains { crl.signature(by: $0) == .refused }
                ? "cannot be checked, as this machine's OpenSSL refuses its algorithm."
                : "is not signed by the CSCA that it names. Fetch both again: the CSCA may have a new key."
            throw CardError(.corrupt, "In trust, a CRL in \(path.debugDescription) \(cause)")
        }
        let why =
            "The CSCA that issued a CRL for \(country ?? "no country") is not in trust, so that CRL does not count."
        unverifiedLists.append(UnverifiedList(crl: crl, path: path, why: why))
    }

    /// One CRL covers all of a state's signers, under whatever name its CSCA issued them (Doc 9303-12, D.1.2.3). Link
    /// certificates cannot be relied on for that: master lists lack them for more than a quarter of all states.
    func revocation(of signer: Certificate, issuedBy issuers: [Certificate]) -> Revocation {
        let own = lists(inLineageOf: issuers)
        let ownLists = Set(own.map { ObjectIdentifier($0.crl) })
        let newest = own.map(\.crl).filter { !$0.isOverdue }.max { $0.isOlder(than: $1) }
        let covering = lists.filter { list in
            // A CSCA that has issued a list of its own since has not been renamed, and short serial numbers collide.
            let mayCollide = signer.serialNumber.count <= 4 && newest?.isOlder(than: list.crl) == false
            return ownLists.contains(ObjectIdentifier(list.crl)) || !(hasSeparateAuthorities || mayCollide)
        }
        return Revocation(
            isChecked: covering.contains { !$0.crl.isDelta }, isRevoked: covering.contains { $0.crl.lists(signer) },
            isOverdue: Self.areOverdue(covering), doubt: unverifiedLists.first { $0.crl.lists(signer) }?.why)
    }

    /// Whether a CRL lists this CSCA certificate or, for a link certificate, all that vouch for the key which signed it.
    func isRevoked(authority: Certificate) -> Bool {
        guard authorities.contains(where: { listed.contains($0.serialNumber) }) else { return false }
        // Follows links upwards, and looks for a way that no CRL has cut.
        var open = [authority]
        var seen: Set = [ObjectIdentifier(authority)]
        while let certificate = open.popLast() {
            let isRoot = certificate.signature(by: certificate) == .good
            let issuers = isRoot ? [certificate] : authorities.filter { certificate.signature(by: $0) == .good }
            // A root's serial number, often 1, means something only under its own name.
            let isListed =
                isRoot
                ? lists.contains { $0.crl.names(certificate) && $0.crl.lists(certificate) }
                : revocation(of: certificate, issuedBy: issuers + [certificate]).isRevoked
            guard !isListed else { continue }
            if isRoot || issuers.isEmpty { return false }
            open += issuers.filter { seen.insert(ObjectIdentifier($0)).inserted }
        }
        return true
    }

    var hasOverdueAuthority: Bool {
        guard hasSeparateAuthorities else { return Self.areOverdue(lists) }
        var seen: Set<ObjectIdentifier> = []
        return lists.contains { list in
            guard !seen.contains(ObjectIdentifier(list.issuer)) else { return false }
            let related = lists(inLineageOf: [list.issuer])
            seen.formUnion(related.map { ObjectIdentifier($0.issuer) })
            return Self.areOverdue(related)
        }
    }

    /// Mainland China, Hong Kong and Macao share a code, and each numbers its own signers.
    private var hasSeparateAuthorities: Bool { country == "CN" }

    private static func areOverdue(_ lists: [List]) -> Bool { !lists.isEmpty && lists.allSatisfy(\.crl.isOverdue) }

    private func lists(inLineageOf issuers: [Certificate]) -> [List] {
        guard !lists.isEmpty else { return [] }
        let lineage = Set(lineage(of: issuers).map(ObjectIdentifier.init))
        return lists.filter { lineage.contains(ObjectIdentifier($0.issuer)) }
    }

    /// The authorities that names, keys and link certificates join to these, in either direction and however many.
    private func lineage(of start: [Certificate]) -> [Certificate] {
        var found = start
        let given = Set(start.map(ObjectIdentifier.init))
        var others = authorities.filter { !given.contains(ObjectIdentifier($0)) }
        var next = 0
        while next < found.count, !others.isEmpty {
            let known = found[next]
            // Macao has put the parts of its name in two orders.
            let name = Set(known.subject.split(separator: ","))
            let boundary = others.partition {
                $0.sharesNameOrKey(with: known) || $0.names(known) || known.names($0)
                    || Set($0.subject.split(separator: ",")) == name
            }
            found += others[boundary...]
            others.removeSubrange(boundary...)
            next += 1
        }
        return found
    }
}
