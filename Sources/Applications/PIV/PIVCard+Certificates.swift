import LibCrypto
import SmartCard

extension PIVCard {
    /// What a YubiKey has room for.
    package static let maxCertificateBytes = 3052

    /// Stores a certificate of the slot's key, or any in a slot that is not known to have one.
    package func put(certificate: [UInt8], in slot: Slot, with authority: Authority, forcing forced: Set<Guard>) throws
    {
        _ = try serialNumber()
        let certified = try? RawPublicKey(spki: Certificate(der: certificate).spki)
        if let key = try toldKey(in: slot) {
            guard certified == key.publicKey else { throw Self.otherKey(than: "the one in slot \(slot).") }
        } else if known.hasMetadata != true, !forced.contains(.replaceKey),
            let old = try keyOfCertificateIfReadable(in: slot)
        {
            // Here the old certificate is all that tells the key, and it is out of date if another program has made one.
            guard certified == old.publicKey else {
                throw Self.otherKey(
                    than:
                        #"that of the certificate in slot \#(slot). If the slot has a new key, pass force: ["replaceKey"]."#
                )
            }
        }
        try manage(with: authority)
        try store(StoredCertificate.object(holding: certificate), in: slot)
    }

    /// Writes a slot's certificate object. Empty content removes it.
    func store(_ content: [UInt8], in slot: Slot) throws {
        // Without metadata, the certificate is what the slot's key is known by.
        known.keys[slot] = nil
        if ownKey?.slot == slot, known.hasMetadata != true { ownKey = nil }
        let command = Command.write(content, toObject: slot.certificateObject)
        var response = try applet.send(command)
        // jcecard takes no chain of commands.
        if [.conditionsOfUseNotSatisfied, .classNotSupported, 0x6884].contains(response.status),
            command.bytes.count > APDU.maxShortLength
        {
            response = try applet.send(command, length: .extended)
        }
        _ = try response.data(of: command)
    }

    private func keyOfCertificateIfReadable(in slot: Slot) throws -> SlotKey? {
        do { return try key(in: slot) } catch is CardError { return nil }
    }

    private static func otherKey(than rest: String) -> CardError {
        CardError(.badParam("certificate"), "Nothing was stored: the certificate is of another key than \(rest)")
    }
}
