import Bytes
import COpenSSL

/// An X.509 certificate.
package final class Certificate {
    package struct Extension {
        package let oid: OID?
        package let isCritical: Bool
        package let value: [UInt8]
    }

    let pointer: OpaquePointer

    init(owning pointer: OpaquePointer) { self.pointer = pointer }

    package convenience init(der: [UInt8]) throws(CryptoError) {
        self.init(owning: try decodeDER(der, as: "a certificate") { libcrypto.d2i_X509(nil, $0, $1) })
    }

    /// Makes a certificate that is good from 2020 to 2099. Without an `issuer` it is a self-signed authority.
    package convenience init(
        country: String, name: String, key: PrivateKey, issuer: (certificate: Certificate, key: PrivateKey)? = nil
    ) throws(CryptoError) {
        self.init(owning: try required(libcrypto.X509_new(), to: "make a certificate"))
        let subject = libcrypto.X509_get_subject_name(pointer)
        func addExtension(_ id: Int32, _ value: String) -> Int32 {
            var context = X509V3_CTX()
            libcrypto.X509V3_set_ctx(&context, issuer?.certificate.pointer ?? pointer, pointer, nil, nil, 0)
            let item = libcrypto.X509V3_EXT_conf_nid(nil, &context, id, value)
            defer { libcrypto.X509_EXTENSION_free(item) }
            return item == nil ? 0 : libcrypto.X509_add_ext(pointer, item, -1)
        }
        try succeed(
            libcrypto.X509_set_version(pointer, 2),
            libcrypto.ASN1_INTEGER_set(libcrypto.X509_get_serialNumber(pointer), issuer == nil ? 1 : 2),
            libcrypto.X509_NAME_add_entry_by_txt(subject, "C", V_ASN1_PRINTABLESTRING, country, -1, -1, 0),
            libcrypto.X509_NAME_add_entry_by_txt(subject, "CN", V_ASN1_UTF8STRING, name, -1, -1, 0),
            libcrypto.X509_set_issuer_name(
                pointer, libcrypto.X509_get_subject_name(issuer?.certificate.pointer ?? pointer)),
            libcrypto.ASN1_TIME_set_string_X509(libcrypto.X509_getm_notBefore(pointer), "20200101000000Z"),
            libcrypto.ASN1_TIME_set_string_X509(libcrypto.X509_getm_notAfter(pointer), "20991231235959Z"),
            libcrypto.X509_set_pubkey(pointer, key.pointer),
            addExtension(NID_basic_constraints, issuer == nil ? "critical,CA:TRUE" : "CA:FALSE"),
            addExtension(NID_key_usage, issuer == nil ? "critical,keyCertSign,cRLSign" : "critical,digitalSignature"),
            addExtension(NID_subject_key_identifier, "hash"),
            addExtension(NID_authority_key_identifier, "keyid:always"),
            libcrypto.X509_sign(pointer, (issuer?.key ?? key).pointer, Hash.sha256.algorithm) > 0 ? 1 : 0,
            to: "make a certificate")
    }

    deinit { libcrypto.X509_free(pointer) }

    package var der: [UInt8] { get throws(CryptoError) { try encodeDER { libcrypto.i2d_X509(pointer, $0) } } }

    package var isCurrent: Bool {
        libcrypto.X509_cmp_current_time(libcrypto.X509_get0_notBefore(pointer)) < 0
            && libcrypto.X509_cmp_current_time(libcrypto.X509_get0_notAfter(pointer)) > 0
    }

    /// As RFC 4514 spells it.
    package var subject: String {
        let text = libcrypto.BIO_new(libcrypto.BIO_s_mem())
        defer { _ = libcrypto.BIO_free(text) }
        let flags =
            ASN1_STRFLGS_ESC_2253 | ASN1_STRFLGS_ESC_CTRL | ASN1_STRFLGS_UTF8_CONVERT | XN_FLAG_SEP_COMMA_PLUS
            | XN_FLAG_DN_REV
        let count = max(0, libcrypto.X509_NAME_print_ex(text, libcrypto.X509_get_subject_name(pointer), 0, UInt(flags)))
        var bytes = [UInt8](repeating: 0, count: Int(count))
        _ = libcrypto.BIO_read(text, &bytes, count)
        return String(decoding: bytes, as: UTF8.self)
    }

    /// Its magnitude, as `openssl x509 -serial` shows it.
    package var serialNumber: [UInt8] { bytes(of: libcrypto.X509_get0_serialNumber(pointer)) ?? [] }

    package var keyID: [UInt8]? { bytes(of: libcrypto.X509_get0_subject_key_id(pointer)) }

    package var extensions: [Extension] {
        (0..<libcrypto.X509_get_ext_count(pointer)).map { index in
            let item = libcrypto.X509_get_ext(pointer, index)
            return Extension(
                oid: try? TLV(
                    parsing: encodeDER { libcrypto.i2d_ASN1_OBJECT(libcrypto.X509_EXTENSION_get_object(item), $0) }
                ).oid,
                isCritical: libcrypto.X509_EXTENSION_get_critical(item) != 0,
                value: bytes(of: libcrypto.X509_EXTENSION_get_data(item)) ?? [])
        }
    }

    /// Old authorities leave the extensions out, or get them wrong. They are known by having issued themselves.
    package var maySignCertificates: Bool {
        (has(EXFLAG_CA | EXFLAG_SI) || (has(EXFLAG_KUSAGE) && !has(EXFLAG_BCONS))) && allows(KU_KEY_CERT_SIGN)
    }

    /// How many authorities may come between it and a leaf. Nil if it sets no limit.
    package var pathLength: Int? {
        let length = libcrypto.X509_get_pathlen(pointer)
        return length < 0 ? nil : length
    }

    /// Its DER SubjectPublicKeyInfo.
    package var spki: [UInt8] {
        get throws(CryptoError) {
            try encodeDER { libcrypto.i2d_X509_PUBKEY(libcrypto.X509_get_X509_PUBKEY(pointer), $0) }
        }
    }

    /// Nil if it does not say.
    package var saysItIsAuthority: Bool? { has(EXFLAG_BCONS) ? has(EXFLAG_CA) : nil }
    package var maySignData: Bool { allows(KU_DIGITAL_SIGNATURE | KU_NON_REPUDIATION) }

    package func sharesNameOrKey(with other: Certificate) -> Bool {
        libcrypto.X509_NAME_cmp(
            libcrypto.X509_get_subject_name(pointer), libcrypto.X509_get_subject_name(other.pointer)) == 0
            || bytes(of: libcrypto.X509_get0_pubkey_bitstr(pointer))
                == bytes(of: libcrypto.X509_get0_pubkey_bitstr(other.pointer))
    }

    /// Whether its issuer is this one, by name or by key id. Names repeat across an authority's keys.
    package func names(_ issuer: Certificate) -> Bool {
        let keyID = bytes(of: libcrypto.X509_get0_authority_key_id(pointer))
        return libcrypto.X509_NAME_cmp(
            libcrypto.X509_get_issuer_name(pointer), libcrypto.X509_get_subject_name(issuer.pointer)) == 0
            || (keyID != nil && keyID == bytes(of: libcrypto.X509_get0_subject_key_id(issuer.pointer)))
    }

    /// `X509_verify_cert` would refuse the explicit curve parameters that a quarter of all CSCAs use.
    package func signature(by issuer: Certificate) -> SignatureCheck {
        guard names(issuer), let key = libcrypto.X509_get0_pubkey(issuer.pointer) else { return .bad }
        let check = SignatureCheck { libcrypto.X509_verify(pointer, key) }
        // Tidying changes a certificate's bytes, and so its fingerprint.
        guard check == .bad, let copy = libcrypto.X509_dup(pointer) else { return check }
        defer { libcrypto.X509_free(copy) }
        var signature: UnsafePointer<ASN1_BIT_STRING>?
        libcrypto.X509_get0_signature(&signature, nil, copy)
        tidySignature(signature, for: key)
        return SignatureCheck { libcrypto.X509_verify(copy, key) }
    }

    private func has(_ flags: Int32) -> Bool { libcrypto.X509_get_extension_flags(pointer) & UInt32(flags) != 0 }

    private func allows(_ usage: Int32) -> Bool { libcrypto.X509_get_key_usage(pointer) & UInt32(usage) != 0 }
}
