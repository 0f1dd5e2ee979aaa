/// Where the wallet applet is in its life.
public enum AppletState: String, CaseIterable, Sendable {
    /// In use.
    case active
    /// Awaits activation.
    case new
    /// Not personalised by the factory.
    case installed
    /// In use, with an unfinished delete.
    case deleting
    /// Dead for good.
    case blocked

    init?(cardByte: UInt8) {
        switch cardByte {
        case 0x07: self = .installed
        case 0x17: self = .active
        case 0x27: self = .new
        case 0x37: self = .deleting
        case 0x47: self = .blocked
        default: return nil
        }
    }

    var isActivated: Bool { self == .active || self == .deleting }

    /// For a user whose operation does not fit this state.
    var objection: String { "This does not fit the card's state, \"\(self)\". \(explanation)" }

    private var explanation: String {
        switch self {
        case .installed: "The card has not been personalised by the factory."
        case .new: "The card awaits activation: call ton.turnOnWallet first."
        case .active: "The card is activated already: no activation and no delete is left to finish."
        case .deleting: "The card is activated, and in the middle of deleting a key."
        case .blocked: "The card is blocked for good."
        }
    }
}
