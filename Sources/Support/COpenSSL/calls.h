// The functions of libcrypto that Swift calls, as members of the value `libcrypto`.
#define CARDPIPE_CRYPTO_CALLS(CALL) \
    CALL(ASN1_INTEGER_cmp) CALL(ASN1_INTEGER_set) CALL(ASN1_OBJECT_free) CALL(ASN1_STRING_get0_data) \
    CALL(ASN1_STRING_length) CALL(ASN1_STRING_set) CALL(ASN1_TIME_compare) CALL(ASN1_TIME_set_string_X509) \
    CALL(BIO_free) CALL(BIO_new) CALL(BIO_read) CALL(BIO_s_mem) CALL(BIO_write) \
    CALL(BN_add) CALL(BN_bin2bn) CALL(BN_bn2binpad) CALL(BN_clear_free) CALL(BN_cmp) CALL(BN_CTX_free) \
    CALL(BN_CTX_new) CALL(BN_div) CALL(BN_dup) CALL(BN_mod_exp_mont_consttime) CALL(BN_mod_inverse) CALL(BN_mul) \
    CALL(BN_new) CALL(BN_nnmod) CALL(BN_num_bits) CALL(BN_sub) \
    CALL(CMS_add1_cert) CALL(CMS_add1_signer) CALL(CMS_ContentInfo_free) CALL(CMS_final) CALL(CMS_get0_content) \
    CALL(CMS_get0_eContentType) CALL(CMS_get0_SignerInfos) CALL(CMS_get1_certs) CALL(CMS_set1_eContentType) \
    CALL(CMS_sign) CALL(CMS_signed_get0_data_by_OBJ) CALL(CMS_signed_get_attr_count) CALL(CMS_SignerInfo_cert_cmp) \
    CALL(CMS_SignerInfo_get0_signature) CALL(CMS_SignerInfo_get0_signer_id) CALL(CMS_SignerInfo_set1_signer_cert) \
    CALL(CMS_verify) \
    CALL(CRYPTO_clear_free) CALL(CRYPTO_memcmp) \
    CALL(d2i_AutoPrivateKey) CALL(d2i_CMS_ContentInfo) CALL(d2i_PUBKEY) CALL(d2i_X509) CALL(d2i_X509_CRL) \
    CALL(EC_GROUP_free) CALL(EC_GROUP_get0_generator) CALL(EC_GROUP_get0_order) CALL(EC_GROUP_get_curve) \
    CALL(EC_GROUP_new_by_curve_name) CALL(EC_GROUP_new_from_params) CALL(EC_POINT_add) CALL(EC_POINT_clear_free) \
    CALL(EC_POINT_mul) CALL(EC_POINT_new) CALL(EC_POINT_oct2point) CALL(EC_POINT_point2oct) \
    CALL(ERR_clear_error) CALL(ERR_get_error) CALL(ERR_get_error_all) CALL(ERR_peek_last_error) \
    CALL(ERR_reason_error_string) \
    CALL(EVP_aes_128_gcm) CALL(EVP_chacha20_poly1305) CALL(EVP_CIPHER_CTX_ctrl) CALL(EVP_CIPHER_CTX_free) \
    CALL(EVP_CIPHER_CTX_new) CALL(EVP_CIPHER_CTX_set_padding) CALL(EVP_CIPHER_fetch) CALL(EVP_CIPHER_free) \
    CALL(EVP_CIPHER_get_key_length) CALL(EVP_CipherFinal_ex) CALL(EVP_CipherInit_ex) CALL(EVP_CipherUpdate) \
    CALL(EVP_Digest) CALL(EVP_DigestFinal_ex) CALL(EVP_DigestInit_ex) CALL(EVP_DigestSign) CALL(EVP_DigestSignInit) \
    CALL(EVP_DigestUpdate) CALL(EVP_DigestVerify) CALL(EVP_DigestVerifyInit) CALL(EVP_KEYMGMT_fetch) \
    CALL(EVP_KEYMGMT_free) CALL(EVP_MD_CTX_free) CALL(EVP_MD_CTX_new) CALL(EVP_MD_fetch) CALL(EVP_MD_free) \
    CALL(EVP_MD_get_size) CALL(EVP_PBE_scrypt) CALL(EVP_PKEY_CTX_add1_hkdf_info) CALL(EVP_PKEY_CTX_free) \
    CALL(EVP_PKEY_CTX_new) CALL(EVP_PKEY_CTX_new_from_name) CALL(EVP_PKEY_CTX_new_from_pkey) \
    CALL(EVP_PKEY_CTX_new_id) CALL(EVP_PKEY_CTX_set1_hkdf_key) CALL(EVP_PKEY_CTX_set1_hkdf_salt) \
    CALL(EVP_PKEY_CTX_set_group_name) CALL(EVP_PKEY_CTX_set_hkdf_md) CALL(EVP_PKEY_CTX_set_hkdf_mode) \
    CALL(EVP_PKEY_CTX_set_params) CALL(EVP_PKEY_CTX_set_rsa_keygen_bits) CALL(EVP_PKEY_CTX_set_rsa_padding) \
    CALL(EVP_PKEY_CTX_set_signature_md) CALL(EVP_PKEY_derive) CALL(EVP_PKEY_derive_init) \
    CALL(EVP_PKEY_derive_set_peer_ex) CALL(EVP_PKEY_free) CALL(EVP_PKEY_generate) CALL(EVP_PKEY_get_bits) \
    CALL(EVP_PKEY_get_bn_param) CALL(EVP_PKEY_get_raw_public_key) CALL(EVP_PKEY_is_a) CALL(EVP_PKEY_keygen_init) \
    CALL(EVP_PKEY_new_raw_private_key) CALL(EVP_PKEY_paramgen) CALL(EVP_PKEY_paramgen_init) \
    CALL(EVP_PKEY_set1_encoded_public_key) CALL(EVP_PKEY_set_utf8_string_param) CALL(EVP_PKEY_sign) \
    CALL(EVP_PKEY_sign_init) CALL(EVP_PKEY_todata) CALL(EVP_PKEY_verify) CALL(EVP_PKEY_verify_init) CALL(EVP_Q_mac) \
    CALL(EVP_sha1) CALL(EVP_sha224) CALL(EVP_sha256) CALL(EVP_sha384) CALL(EVP_sha512) CALL(EVP_SIGNATURE_fetch) \
    CALL(EVP_SIGNATURE_free) \
    CALL(HMAC) \
    CALL(i2d_ASN1_INTEGER) CALL(i2d_ASN1_OBJECT) CALL(i2d_CMS_ContentInfo) CALL(i2d_PrivateKey) CALL(i2d_PUBKEY) \
    CALL(i2d_X509) CALL(i2d_X509_PUBKEY) \
    CALL(OBJ_cmp) CALL(OBJ_nid2obj) CALL(OBJ_sn2nid) CALL(OBJ_txt2obj) \
    CALL(OPENSSL_init_crypto) CALL(OPENSSL_sk_free) CALL(OPENSSL_sk_num) CALL(OPENSSL_sk_value) \
    CALL(OpenSSL_version) \
    CALL(OSSL_DECODER_CTX_free) CALL(OSSL_DECODER_CTX_new_for_pkey) CALL(OSSL_DECODER_CTX_set_passphrase) \
    CALL(OSSL_DECODER_from_data) CALL(OSSL_ENCODER_CTX_free) CALL(OSSL_ENCODER_CTX_new_for_pkey) \
    CALL(OSSL_ENCODER_to_data) CALL(OSSL_LIB_CTX_free) CALL(OSSL_LIB_CTX_new) CALL(OSSL_PARAM_construct_end) \
    CALL(OSSL_PARAM_construct_utf8_string) CALL(OSSL_PARAM_free) CALL(OSSL_PROVIDER_load) \
    CALL(PKCS5_PBKDF2_HMAC) \
    CALL(RAND_bytes) \
    CALL(X509_add_ext) CALL(X509_cmp_current_time) CALL(X509_CRL_free) CALL(X509_CRL_get0_lastUpdate) \
    CALL(X509_CRL_get0_nextUpdate) CALL(X509_CRL_get0_signature) CALL(X509_CRL_get_ext) \
    CALL(X509_CRL_get_ext_by_NID) CALL(X509_CRL_get_issuer) CALL(X509_CRL_get_REVOKED) CALL(X509_CRL_verify) \
    CALL(X509_dup) CALL(X509_EXTENSION_free) CALL(X509_EXTENSION_get_critical) CALL(X509_EXTENSION_get_data) \
    CALL(X509_EXTENSION_get_object) CALL(X509_free) CALL(X509_get0_authority_key_id) CALL(X509_get0_notAfter) \
    CALL(X509_get0_notBefore) CALL(X509_get0_pubkey) CALL(X509_get0_pubkey_bitstr) CALL(X509_get0_serialNumber) \
    CALL(X509_get0_signature) CALL(X509_get0_subject_key_id) CALL(X509_get_ext) CALL(X509_get_ext_count) \
    CALL(X509_get_extension_flags) CALL(X509_get_issuer_name) CALL(X509_get_key_usage) CALL(X509_get_pathlen) \
    CALL(X509_get_serialNumber) CALL(X509_get_subject_name) CALL(X509_get_X509_PUBKEY) CALL(X509_getm_notAfter) \
    CALL(X509_getm_notBefore) CALL(X509_NAME_add_entry_by_txt) CALL(X509_NAME_cmp) CALL(X509_NAME_print_ex) \
    CALL(X509_new) CALL(X509_REVOKED_get0_serialNumber) CALL(X509_set_issuer_name) CALL(X509_set_pubkey) \
    CALL(X509_set_version) CALL(X509_sign) CALL(X509_verify) CALL(X509V3_EXT_conf_nid) CALL(X509V3_set_ctx)
