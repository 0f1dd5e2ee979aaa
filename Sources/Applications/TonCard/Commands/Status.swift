import SmartCard

/// The status words that decide what the client does next.
extension StatusWord {
    static let noSeed: StatusWord = 0x6F02
    static let wrongPIN: StatusWord = 0x6F07
    static let tooManyWrongPINs: StatusWord = 0x6F08
    static let noRecoveryData: StatusWord = 0x6F0D
    static let noSuchKey: StatusWord = 0x7F00
    static let duplicateKey: StatusWord = 0x7F06
    static let wrongMAC: StatusWord = 0x8F03
    static let lastWrongMAC: StatusWord = 0x8F04
    static let wrongCoinManagerPIN: StatusWord = 0x9B01
    static let noSerialNumber: StatusWord = 0xA001

    /// What the answer to a protected command says about its MAC.
    enum MACVerdict {
        case accepted
        case rejected
        /// The card stopped at an earlier check.
        case unchecked
        /// The status can come before the check or after it.
        case unknown
    }

    var macVerdict: MACVerdict {
        switch self {
        case .success, 0x6F04, .wrongPIN, .tooManyWrongPINs, .noSuchKey, 0x7F01, 0x7F02, 0x7F03, .duplicateKey, 0x8F02:
            .accepted
        case .wrongMAC, .lastWrongMAC:
            .rejected
        case .instructionNotSupported, .classNotSupported, 0x7F04, 0x7F05, 0x7F07, 0x7F08, 0x7F09, 0x8F01:
            .unchecked
        default:
            .unknown
        }
    }

    /// What it means for a user, and what to do about it.
    var meaning: (kind: CardError.Kind, message: String) {
        switch self {
        case 0x5F00:
            (
                .wrongSecret(param: "authenticationPassword"),
                "The card refused the activation password or IV, and spent one of 20 tries."
            )
        case 0x5F01:
            (
                .wrongSecret(param: "authenticationPassword"),
                "The card refused its twentieth activation, and is now blocked for good."
            )
        case .instructionNotSupported:
            (.wrongState(.unknown), "The card does not allow this in its state; see ton.getTonAppletState.")
        case .noSeed:
            (.wrongState(.noSeed), "The card has no seed, which hides its wallet. ton.generateSeed makes one.")
        case 0x6F04: (.declined, "The card would not sign. Each signature needs the PIN: use ton.verifyPinAndSign.")
        case .wrongPIN, .wrongCoinManagerPIN: (.wrongPIN, "The PIN is wrong.")
        case .tooManyWrongPINs:
            (.declined, "After ten wrong PINs the card shows no public key until ton.verifyPin has succeeded.")
        case 0x6F0B: (.corrupt, "The recovery data was damaged on its way, and the card dropped it. Add it again.")
        case 0x6F0C: (.alreadyExists, "The card holds recovery data already. ton.resetRecoveryData erases it.")
        case .noRecoveryData: (.notFound, "The card holds no recovery data. ton.addRecoveryData stores some.")
        case .noSuchKey: (.notFound, "The keychain has no such key. ton.getKeyChainDataAboutAllKeys lists them.")
        case 0x7F03: (.declined, "The keychain has too little room for this key. Delete another first.")
        case .duplicateKey: (.alreadyExists, "The keychain holds this very key already.")
        case 0x7F08: (.declined, "The keychain holds 1023 keys, which is all it can. Delete one first.")
        case 0x8F01: (.declined, "Another program used the card in between. No try was spent; call again.")
        case 0x8F02: (.corrupt, CardError.damagedKey.message)
        case .wrongMAC:
            (
                .missingKey,
                "The card rejected the stored MAC key, which is now suspended: 20 rejections would block the card. "
                    + "Check the password and the common secret, and call ton.createKeyForHmac again."
            )
        case .lastWrongMAC: (.declined, "The card rejected its twentieth MAC in a row, and is now blocked for good.")
        case 0x9B02: (.declined, "The card has a seed already, or could not change its PIN; see ton.getRootKeyStatus.")
        case 0x9B03, 0x9F03:
            (.declined, "The card failed to make a seed and reset itself. Its PIN is now the factory's.")
        case .noSerialNumber:
            (.wrongState(.installed), "The card has no serial number: the factory has not personalised it.")
        default: (.declined, "The card refused the command. Lift it, tap it again and retry.")
        }
    }
}
