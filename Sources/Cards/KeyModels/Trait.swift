/// What some security keys do and others do not. All of it was read in these sources, and none tried on hardware:
///
/// - ykman: Yubico/yubikey-manager
/// - nk-piv, nk-ccid: trussed-dev/piv-authenticator and usbd-ccid
/// - nk-oath, nk-pgp: Nitrokey/trussed-secrets-app and opcard-rs
/// - canokey: canokeys/canokey-core, 1.6.2
package enum Trait {
    case pivPolicies, pivAttestation, pivSerialNumber, pivMetadata
    case pivP384, pivAES, piv25519, pivWeakRSA
    case pivLogout, pivHidesLogin, pivLoginOutlastsReset, pivDigitsOnly
    case pivChangeHidesTries
    case openPGPButton, openPGPVersion3, openPGPLogout, openPGPSelectsWhenTerminated
    case openPGPShortMessages
    case oathTouch, oathSHA512, oathRename, oathPutMatchesPrefix
    case oathFullPageEndsList, oathSecretsApp, oathTouchToWrite

    /// The one table of which keys have which trait.
    var holders: [Models] {
        switch self {
        // MARK: PIV
        // It keeps PIN and touch policies. Others pass over them in silence (yubikey-piv-manager issue 23; nk-piv
        // lib.rs; canokey piv.c).
        case .pivPolicies: [.yubiKey(from: [4])]
        // It has ATTEST (ykman piv.py).
        case .pivAttestation: [.yubiKey(from: [4, 3])]
        // GET SERIAL tells a real one (ykman piv.py; nk-piv lib.rs).
        case .pivSerialNumber: [.yubiKey(from: [5]), .canoKey]
        // It has GET METADATA (ykman piv.py).
        case .pivMetadata: [.yubiKey(from: [5, 3])]
        // It makes P-384 keys (ykman piv.py).
        case .pivP384: [.yubiKey(from: [4]), .nitrokey3, .canoKey]
        // Its management key may be an AES key (ykman piv.py; nk-piv state.rs).
        case .pivAES: [.yubiKey(from: [5, 4]), .nitrokey3]
        // It makes 25519 and long RSA keys, can move a key, and leaves the factory with AES-192 (ykman piv.py).
        case .piv25519: [.yubiKey(from: [5, 7])]
        // Its RSA keys can be factored (ROCA) (ykman piv.py).
        case .pivWeakRSA: [.yubiKey(from: [4, 2], before: [4, 3, 5])]
        // VERIFY with P1 = FF is known to log out, so no reset need end a cached touch (yubico-piv-tool issue 77; nk-
        // piv lib.rs; canokey piv.c).
        case .pivLogout: [.yubiKey(from: [4, 3, 2]), .nitrokey3, .canoKey]
        // VERIFY without data never answers 9000 (yubico-piv-tool issue 77).
        case .pivHidesLogin: [.yubiKey(before: [4, 3, 2])]
        // Neither a reset nor a SELECT ends the login (nk-ccid pipe.rs; canokey piv.c).
        case .pivLoginOutlastsReset: [.nitrokey3, .canoKey]
        // A PIN has only digits (nk-piv piv_types.rs).
        case .pivDigitsOnly: [.nitrokey3]
        // A wrong value in CHANGE REFERENCE DATA gets a bare 6300 (nk-piv lib.rs).
        case .pivChangeHidesTries: [.nitrokey3]
        // MARK: OpenPGP
        // It can demand a touch (ykman openpgp.py).
        case .openPGPButton: [.yubiKey(from: [4, 2]), .nitrokey3, .canoKey]
        // It follows version 3, whose DO 6E has the touch settings. Others give each alone (ykman openpgp.py).
        case .openPGPVersion3: [.yubiKey(from: [5, 2]), .nitrokey3, .canoKey]
        // VERIFY with P1 = FF logs out (ykman openpgp.py; nk-pgp command.rs).
        case .openPGPLogout: [.yubiKey(from: [5, 6]), .nitrokey3, .canoKey]
        // Once terminated, it accepts SELECT and answers 6285 to the rest (canokey openpgp.c).
        case .openPGPSelectsWhenTerminated: [.canoKey]
        // Ed25519 signs at most 256 bytes (Gnuk's openpgp.c).
        case .openPGPShortMessages: [.gnuk]
        // MARK: OATH
        // An account can demand a touch. Others ignore that in silence (ykman oath.py).
        case .oathTouch: [.yubiKey(from: [4, 2, 6]), .nitrokey3, .canoKey]
        // It knows SHA-512 (ykman oath.py).
        case .oathSHA512: [.yubiKey(from: [4, 3, 1]), .nitrokey3, .canoKey]
        // It has RENAME (ykman oath.py).
        case .oathRename: [.yubiKey(from: [5, 3])]
        // PUT overwrites an account whose name begins with the new one (ykman _cli/oath.py).
        case .oathPutMatchesPrefix: [.yubiKey(from: [4, 0, 1], before: [4, 3, 5])]
        // A response that fills Le exactly ends with 9000, although more may follow (canokey oath.c).
        case .oathFullPageEndsList: [.canoKey]
        // It lacks CALCULATE ALL and untruncated codes, and LIST can tell which accounts need a touch or its PIN (nk-
        // oath authenticator.rs).
        case .oathSecretsApp: [.nitrokey3]
        // DELETE waits for a touch, and so does PUT of a touch account (nk-oath authenticator.rs).
        case .oathTouchToWrite: [.nitrokey3]
        }
    }
}
