import SmartCard

extension Guard {
    /// No sixth MAC is sent after five that the card rejected or never answered. Twenty in a row block it for good.
    public static let macFailures = Guard("macFailures")
    /// A card whose activation was torn, which leaves it with a MAC key of zeros, is not used.
    public static let zeroKey = Guard("zeroKey")
}

extension TonCard {
    /// All that its operations have.
    package static let guards: [Guard] = [.lastPinTry, .macFailures, .replaceKey, .unnamedCard, .zeroKey]

    static let zeroKeyReason =
        "The card lost power inside its activation and is left, for good, with a MAC key of zeros that anyone "
        + "can use. Only its PIN protects it, and nothing protects its keychain. Replace the card."

    /// Must precede whatever erases. It needs no card, so a caller can ask before the tap.
    package static func requireNamedCard(_ named: SerialNumber?, forcing forced: Set<Guard>) throws(CardError) {
        guard named == nil else { return }
        try Guard.unnamedCard.refuse(
            unlessIn: forced, because: "This erases data for good, so name the card with serialNumber.")
    }
}
