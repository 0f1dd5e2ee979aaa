import Bytes
import COpenSSL

/// CMS SignedData (RFC 5652) with its content inside, in DER or BER.
package final class SignedData {
    package let contentType: OID
    package let content: [UInt8]
    private let message: OpaquePointer
    private let signerInfo: OpaquePointer

    package init(der: [UInt8]) throws {
        let message = try decodeDER(der, as: "signed data") { libcrypto.d2i_CMS_ContentInfo(nil, $0, $1) }
        guard let first = elements(of: libcrypto.CMS_get0_SignerInfos(message)).first,
            let content = bytes(of: libcrypto.CMS_get0_content(message)?.pointee),
            let type = try? TLV(
                parsing: encodeDER { libcrypto.i2d_ASN1_OBJECT(libcrypto.CMS_get0_eContentType(message), $0) }
            ).oid
        else {
            libcrypto.CMS_ContentInfo_free(message)
            throw CryptoError("find a signer and a content")
        }
        self.message = message
        self.content = content
        signerInfo = first
        contentType = type
    }

    deinit { libcrypto.CMS_ContentInfo_free(message) }

    /// The first signer's certificate. Nothing here says whether to trust it.
    ///
    /// If it is not enclosed, `find` is asked for those that have a key id, or a serial number as DER spells it.
    package func signer(orElse find: (_ id: [UInt8]) -> [Certificate] = { _ in [] }) -> Certificate? {
        func isSigner(_ certificate: Certificate) -> Bool {
            libcrypto.CMS_SignerInfo_cert_cmp(signerInfo, certificate.pointer) == 0
        }
        let stack = libcrypto.CMS_get1_certs(message)
        let enclosed = elements(of: stack).map(Certificate.init(owning:))
        libcrypto.OPENSSL_sk_free(stack)
        // Some issuers spell the signer's name differently from its certificate.
        return enclosed.first(where: isSigner) ?? find(signerID).first(where: isSigner)
            ?? (enclosed.count == 1 ? enclosed[0] : nil)
    }

    private var signerID: [UInt8] {
        var keyID: UnsafeMutablePointer<ASN1_OCTET_STRING>?
        var serial: UnsafeMutablePointer<ASN1_INTEGER>?
        _ = libcrypto.CMS_SignerInfo_get0_signer_id(signerInfo, &keyID, nil, &serial)
        return bytes(of: keyID) ?? (try? TLV(parsing: encodeDER { libcrypto.i2d_ASN1_INTEGER(serial, $0) }).value) ?? []
    }

    /// Whether every signer, of whom this is the first, has signed the content and its type.
    package func signature(by signer: Certificate) -> SignatureCheck {
        guard let key = libcrypto.X509_get0_pubkey(signer.pointer) else { return .bad }
        libcrypto.CMS_SignerInfo_set1_signer_cert(signerInfo, signer.pointer)
        tidySignature(libcrypto.CMS_SignerInfo_get0_signature(signerInfo), for: key)

        // CMS_verify does not compare the signed content type with the actual one.
        let typesMatch = elements(of: libcrypto.CMS_get0_SignerInfos(message)).allSatisfy { signer in
            let signed = libcrypto.CMS_signed_get0_data_by_OBJ(
                signer, libcrypto.OBJ_nid2obj(NID_pkcs9_contentType), -3, V_ASN1_OBJECT)
            return signed.map { libcrypto.OBJ_cmp(OpaquePointer($0), libcrypto.CMS_get0_eContentType(message)) == 0 }
                ?? (libcrypto.CMS_signed_get_attr_count(signer) <= 0)
        }
        let flags = UInt32(CMS_NO_SIGNER_CERT_VERIFY | CMS_BINARY)
        return typesMatch ? SignatureCheck { libcrypto.CMS_verify(message, nil, nil, nil, nil, flags) } : .bad
    }

    /// Signs as `signer`, and encloses `enclosed`, which is normally the same certificate.
    package static func sign(
        _ content: [UInt8], type: OID, hash: Hash, signer: Certificate, key: PrivateKey, enclosed: Certificate
    ) throws(CryptoError) -> [UInt8] {
        let flags = UInt32(CMS_BINARY | CMS_PARTIAL | CMS_NOCERTS | CMS_NOSMIMECAP)
        let message = try required(libcrypto.CMS_sign(nil, nil, nil, nil, flags), to: "sign data")
        let typeObject = libcrypto.OBJ_txt2obj(type.dotted, 1)
        let input = libcrypto.BIO_new(libcrypto.BIO_s_mem())
        defer {
            _ = libcrypto.BIO_free(input)
            libcrypto.ASN1_OBJECT_free(typeObject)
            libcrypto.CMS_ContentInfo_free(message)
        }
        try succeed(
            libcrypto.BIO_write(input, content, Int32(clamping: content.count)) == content.count ? 1 : 0,
            libcrypto.CMS_set1_eContentType(message, typeObject),
            libcrypto.CMS_add1_signer(message, signer.pointer, key.pointer, hash.algorithm, flags) == nil ? 0 : 1,
            libcrypto.CMS_add1_cert(message, enclosed.pointer), libcrypto.CMS_final(message, input, nil, flags),
            to: "sign data")
        return try encodeDER { libcrypto.i2d_CMS_ContentInfo(message, $0) }
    }
}
