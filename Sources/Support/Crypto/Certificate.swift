import COpenSSL

/// An X.509 certificate.
package final class Certificate {
    let pointer: OpaquePointer

    init(owning pointer: OpaquePointer) { self.pointer = pointer }

    package convenience init(der: [UInt8]) throws(CryptoError) {
        self.init(owning: try decodeDER(der, as: "a certificate") { d2i_X509(nil, $0, $1) })
    }

    /// Makes a certificate that is good from 2020 to 2099. Without an `issuer` it is a self-signed authority.
    package convenience init(
        country: String, name: String, key: PrivateKey, issuer: (certificate: Certificate, key: PrivateKey)? = nil
    ) throws(CryptoError) {
        self.init(owning: try required(X509_new(), to: "make a certificate"))
        let subject = X509_get_subject_name(pointer)
        func addExtension(_ id: Int32, _ value: String) -> Int32 {
            let item = X509V3_EXT_conf_nid(nil, nil, id, value)
            defer { X509_EXTENSION_free(item) }
            return item == nil ? 0 : X509_add_ext(pointer, item, -1)
        }
        try succeed(
            X509_set_version(pointer, 2),
            ASN1_INTEGER_set(X509_get_serialNumber(pointer), issuer == nil ? 1 : 2),
            X509_NAME_add_entry_by_txt(subject, "C", V_ASN1_PRINTABLESTRING, country, -1, -1, 0),
            X509_NAME_add_entry_by_txt(subject, "CN", V_ASN1_UTF8STRING, name, -1, -1, 0),
            X509_set_issuer_name(pointer, X509_get_subject_name(issuer?.certificate.pointer ?? pointer)),
            ASN1_TIME_set_string_X509(X509_getm_notBefore(pointer), "20200101000000Z"),
            ASN1_TIME_set_string_X509(X509_getm_notAfter(pointer), "20991231235959Z"),
            X509_set_pubkey(pointer, key.pointer),
            addExtension(NID_basic_constraints, issuer == nil ? "critical,CA:TRUE" : "CA:FALSE"),
            addExtension(NID_key_usage, issuer == nil ? "critical,keyCertSign,cRLSign" : "critical,digitalSignature"),
            X509_sign(pointer, (issuer?.key ?? key).pointer, Hash.sha256.algorithm) > 0 ? 1 : 0,
            to: "make a certificate")
    }

    deinit { X509_free(pointer) }

    package var der: [UInt8] { get throws(CryptoError) { try encodeDER { i2d_X509(pointer, $0) } } }

    package var isCurrent: Bool {
        X509_cmp_current_time(X509_get0_notBefore(pointer)) < 0
            && X509_cmp_current_time(X509_get0_notAfter(pointer)) > 0
    }

    /// False only if an extension says so: old authorities leave them out.
    package var maySignCertificates: Bool {
        let flags = Int32(truncatingIfNeeded: X509_get_extension_flags(pointer))
        return (flags & EXFLAG_BCONS == 0 || flags & (EXFLAG_CA | EXFLAG_SI) != 0) && allows(KU_KEY_CERT_SIGN)
    }

    package var maySignData: Bool { allows(KU_DIGITAL_SIGNATURE | KU_NON_REPUDIATION) }

    /// Whether `issuer` is named, by its name or its key id, and has signed this.
    ///
    /// `X509_verify_cert` would refuse the explicit curve parameters that a quarter of all CSCAs use.
    package func isIssued(by issuer: Certificate) -> Bool {
        let keyID = bytes(of: X509_get0_authority_key_id(pointer))
        let isNamed =
            X509_NAME_cmp(X509_get_issuer_name(pointer), X509_get_subject_name(issuer.pointer)) == 0
            || (keyID != nil && keyID == bytes(of: X509_get0_subject_key_id(issuer.pointer)))
        guard isNamed, let key = X509_get0_pubkey(issuer.pointer) else { return verdict(0) }
        return verdict(X509_verify(pointer, key))
    }

    private func allows(_ usage: Int32) -> Bool { X509_get_key_usage(pointer) & UInt32(usage) != 0 }
}
