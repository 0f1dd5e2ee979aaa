import Bytes
import COpenSSL

/// CMS SignedData (RFC 5652) with its content inside, in DER or BER.
package struct SignedData {
    package let contentType: OID
    package let content: [UInt8]
    /// The first signer's certificate, if it is enclosed. Nothing here says whether to trust it.
    package private(set) var signer: Certificate?
    /// Whether every signer has signed this content and its type.
    package private(set) var isIntact = false

    package init(der: [UInt8]) throws {
        let message = try decodeDER(der, as: "signed data") { d2i_CMS_ContentInfo(nil, $0, $1) }
        defer { CMS_ContentInfo_free(message) }
        let signers = elements(of: CMS_get0_SignerInfos(message))
        guard let first = signers.first, let content = bytes(of: CMS_get0_content(message)?.pointee) else {
            throw CryptoError("find a signer and a content")
        }
        let type = CMS_get0_eContentType(message)
        self.contentType = try TLV(parsing: encodeDER { i2d_ASN1_OBJECT(type, $0) }).oid
        self.content = content

        let stack = CMS_get1_certs(message)
        let enclosed = elements(of: stack).map(Certificate.init(owning:))
        OPENSSL_sk_free(stack)
        // Some issuers spell the signer's name differently from its certificate.
        signer =
            enclosed.first { CMS_SignerInfo_cert_cmp(first, $0.pointer) == 0 }
            ?? (enclosed.count == 1 ? enclosed[0] : nil)
        guard let signer, X509_get0_pubkey(signer.pointer) != nil else { return }
        CMS_SignerInfo_set1_signer_cert(first, signer.pointer)

        // CMS_verify does not compare the signed content type with the actual one.
        let typesMatch = signers.allSatisfy { signer in
            let signed = CMS_signed_get0_data_by_OBJ(signer, OBJ_nid2obj(NID_pkcs9_contentType), -3, V_ASN1_OBJECT)
            return signed.map { OBJ_cmp(OpaquePointer($0), type) == 0 } ?? (CMS_signed_get_attr_count(signer) <= 0)
        }
        let flags = UInt32(CMS_NO_SIGNER_CERT_VERIFY | CMS_BINARY)
        isIntact = verdict(CMS_verify(message, nil, nil, nil, nil, flags)) && typesMatch
    }

    /// Signs as `signer`, and encloses `enclosed`, which is normally the same certificate.
    package static func sign(
        _ content: [UInt8], type: OID, hash: Hash, signer: Certificate, key: PrivateKey, enclosed: Certificate
    ) throws(CryptoError) -> [UInt8] {
        let flags = UInt32(CMS_BINARY | CMS_PARTIAL | CMS_NOCERTS | CMS_NOSMIMECAP)
        let message = try required(CMS_sign(nil, nil, nil, nil, flags), to: "sign data")
        let typeObject = OBJ_txt2obj(type.dotted, 1)
        let input = BIO_new(BIO_s_mem())
        defer {
            BIO_free(input)
            ASN1_OBJECT_free(typeObject)
            CMS_ContentInfo_free(message)
        }
        try succeed(
            BIO_write(input, content, Int32(clamping: content.count)) == content.count ? 1 : 0,
            CMS_set1_eContentType(message, typeObject),
            CMS_add1_signer(message, signer.pointer, key.pointer, hash.algorithm, flags) == nil ? 0 : 1,
            CMS_add1_cert(message, enclosed.pointer), CMS_final(message, input, nil, flags), to: "sign data")
        return try encodeDER { i2d_CMS_ContentInfo(message, $0) }
    }
}
