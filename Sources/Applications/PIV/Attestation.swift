import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// What a YubiKey's maker vouches for about a key that was generated on it.
package struct Attestation {
    /// Why a chain proves nothing.
    package struct Flaw: Error {
        package let why: String
    }

    private static let yubico: OID = [1, 3, 6, 1, 4, 1, 41482, 3]
    private static let firmwareID = yubico + [3]
    private static let serialNumberID = yubico + [7]
    private static let policiesID = yubico + [8]
    /// The longest real chain has three above the device's certificate.
    private static let maxAuthorities = 6

    package let publicKey: RawPublicKey
    package let firmware: [UInt8]
    package let serialNumber: String?
    package let pinPolicy: PINPolicy
    package let touchPolicy: TouchPolicy

    /// `chain` has the leaf, the device's certificate, and any intermediates. All are in DER.
    ///
    /// OpenSSL's path check is of no use: before firmware 5.3 the device's certificate is not marked as an authority's.
    /// So whatever else could pose as one is ruled out here.
    package init(verifying chain: [[UInt8]], trusting anchors: some Sequence<[UInt8]>, revocationLists: [[UInt8]] = [])
        throws(Flaw)
    {
        let certificates = chain.compactMap { try? Certificate(der: $0) }
        guard certificates.count == chain.count else { throw Flaw(why: "A certificate is damaged.") }
        guard certificates.count >= 2 else { throw Flaw(why: "The device's certificate is missing.") }
        let leaf = certificates[0]
        let device = certificates[1]
        // An attested key signs whatever its owner likes, and so could sign a leaf.
        guard device[Self.policiesID] == nil, device[Self.firmwareID] != nil else {
            throw Flaw(why: "The second certificate is not that of a device's attestation key.")
        }
        guard leaf.signature(by: device) == .good else { throw Flaw(why: "The device has not signed the leaf.") }
        let path =
            try [leaf]
            + Self.path(from: device, through: certificates[2...], to: anchors.compactMap { try? Certificate(der: $0) })
        guard path.allSatisfy(\.isCurrent) else {
            throw Flaw(why: "A certificate of the chain has expired, or is not valid yet by this machine's clock.")
        }
        let lists = revocationLists.compactMap { try? RevocationList(der: $0) }
        for (subject, issuer) in zip(path, path.dropFirst()) {
            if lists.contains(where: { $0.lists(subject) && $0.names(issuer) && $0.signature(by: issuer) == .good }) {
                throw Flaw(why: "A CRL in trust has revoked a certificate of the chain.")
            }
        }
        guard let attested = try? Self(leaf) else { throw Flaw(why: "The leaf is not the attestation of a PIV key.") }
        self = attested
    }

    fileprivate init(_ leaf: Certificate) throws {
        var policies = ByteReader(leaf[Self.policiesID] ?? [])
        guard let firmware = leaf[Self.firmwareID], firmware.count == 3,
            let pinPolicy = try PINPolicy(code: policies.byte()),
            let touchPolicy = try TouchPolicy(code: policies.byte())
        else { throw MalformedBytes() }
        publicKey = try RawPublicKey(spki: leaf.spki)
        serialNumber = try leaf[Self.serialNumberID].map { number in
            var digits = ByteReader(Array(try TLV(parsing: number).expecting(0x02).value.drop { $0 == 0 }))
            return String(try digits.integer(bytes: digits.remaining))
        }
        self.firmware = firmware
        self.pinPolicy = pinPolicy
        self.touchPolicy = touchPolicy
    }

    /// From the device's certificate up to one in trust. Of an authority's renewals it takes one that is in date.
    private static func path(
        from device: Certificate, through intermediates: ArraySlice<Certificate>, to anchors: [Certificate]
    ) throws(Flaw) -> [Certificate] {
        var path = [device]
        for signersBelow in 1...maxAuthorities {
            let subject = path[path.count - 1]
            let trusted = anchors.filter { subject.signature(by: $0) == .good }
            if let anchor = trusted.first(where: \.isCurrent) { return path + [anchor] }
            let issuers = intermediates.filter {
                $0.saysItIsAuthority == true && $0.pathLength ?? .max >= signersBelow
                    && subject.signature(by: $0) == .good
            }
            if let issuer = issuers.first(where: \.isCurrent) ?? (trusted.isEmpty ? issuers.first : nil) {
                path.append(issuer)
            } else if let expiredAnchor = trusted.first {
                return path + [expiredAnchor]
            } else {
                break
            }
        }
        throw Flaw(
            why:
                "The chain leads to no certificate in trust. Keys from firmware 5.7.4 on need Yubico's intermediates there."
        )
    }
}

extension Certificate {
    fileprivate subscript(id: OID) -> [UInt8]? { extensions.first { $0.oid == id }?.value }
}

extension PIVCard {
    private static let deviceCertificate = 0x5F_FF01

    /// The leaf and the device's certificate, in DER.
    package func attest(_ slot: Slot) throws -> [[UInt8]] {
        _ = try serialNumber()
        let command = Command.attest(slot)
        let answer = try applet.send(command)
        if answer.status.deniesAttestation {
            throw CardError(.unavailable, "This card does not attest. A YubiKey does, from firmware 4.3 on.")
        }
        if [.incorrectData, .referencedDataNotFound, .fileNotFound, .incorrectP1P2].contains(answer.status) {
            throw CardError(
                .notFound, "Slot \(slot) has no key that was generated on the card, so nothing is attested.")
        }
        // It goes on byte for byte. Judging it is the verifier's job, and PivApplet's is not quite DER.
        let leaf = try answer.data(of: command)
        guard leaf.first == 0x30 else { throw CardError(.badResponse, "The card's attestation is no certificate.") }
        guard let device = try certificate(inObject: Self.deviceCertificate)?.der.get() else {
            throw CardError(.notFound, "The card has lost the certificate of its attestation key.")
        }
        return [leaf, device]
    }

    /// Whether the card has ATTEST at all, whatever the slot holds.
    func attests(_ slot: Slot) throws -> Bool { try !applet.send(Command.attest(slot)).status.deniesAttestation }

    /// The slot's key with its policies, as the card's own attestation tells them. Nil if it gives none.
    func attestedKey(in slot: Slot) throws -> SlotKey? {
        guard try model()?.has(.pivAttestation) == true else { return nil }
        let der = try applet.send(Command.attest(slot)).data
        let leaf = try? Attestation(Certificate(der: der))
        return leaf.map { SlotKey(publicKey: $0.publicKey, pinPolicy: $0.pinPolicy, touchPolicy: $0.touchPolicy) }
    }
}

extension StatusWord {
    /// A Nitrokey answers 6A81.
    fileprivate var deniesAttestation: Bool { isUnknownCommand || self == 0x6A81 }
}
