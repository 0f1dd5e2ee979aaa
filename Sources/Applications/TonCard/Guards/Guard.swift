/// A check that keeps a host from harming a card for good. A request may override one by naming it in `force`.
package enum Guard: String, CaseIterable, Sendable {
    case lastPinTry
    case macFailures
    case replaceKey
    case unnamedCard
    case zeroKey

    /// Throws unless this guard is among the `forced`.
    package func refuse(unlessIn forced: Set<Guard>) throws(TonError) {
        guard forced.contains(self) else { throw refusal }
    }

    var refusal: TonError { TonError(.refused(self), "\(reason) To go ahead anyway, pass force: [\"\(rawValue)\"].") }

    private var reason: String {
        switch self {
        case .lastPinTry:
            "The card has one PIN try left, and a wrong PIN would cost its seed. No PIN was sent."
        case .macFailures:
            "\(MACKeyGuard.maxUnprovenMACs) MACs for this card were rejected or went unanswered, and 20 block it for good. "
                + "Check the password and the common secret."
        case .replaceKey:
            "The stored MAC key is known to be this card's, and the new one differs. Check the serial number."
        case .unnamedCard:
            "This erases data for good, so name the card with serialNumber."
        case .zeroKey:
            "The card lost power inside its activation and is left, for good, with a MAC key of zeros that anyone "
                + "can use. Only its PIN protects it, and nothing protects its keychain. Replace the card."
        }
    }
}
