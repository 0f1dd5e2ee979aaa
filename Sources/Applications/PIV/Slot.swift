import Bytes
import LibCrypto
import SmartCard

/// A key reference, with the data object of its certificate (SP 800-73-4, part 1, tables 3 and 4b).
///
/// Yubico's attestation slot, F9, is left out on purpose: writing it cannot be undone.
package struct Slot: Hashable, Sendable, CustomStringConvertible {
    package static let all: [Slot] =
        [Slot(0x9A, object: 0x05), Slot(0x9C, object: 0x0A), Slot(0x9D, object: 0x0B), Slot(0x9E, object: 0x01)]
        + (0..<20).map { Slot(0x82 + $0, object: 0x0D + $0) }

    let number: UInt8
    let certificateObject: Int

    private init(_ number: UInt8, object: UInt8) {
        self.number = number
        certificateObject = 0x5F_C100 + Int(object)
    }

    /// From its number in hex, in either case.
    package init?(_ name: String) {
        guard let slot = Self.all.first(where: { $0.description == name.lowercased() }) else { return nil }
        self = slot
    }

    package var description: String { [number].hex.lowercased() }

    /// What SP 800-73 demands, and so what holds for a card that tells no policy.
    var usualPINPolicy: PINPolicy {
        switch number {
        case 0x9C: .always
        case 0x9E: .never
        default: .once
        }
    }
}

/// Yubico numbers each kind of policy from 1, in this order. 0 leaves the choice to the card.
protocol Policy: CaseIterable, Equatable where AllCases == [Self] {}

extension Policy {
    init?(code: UInt8) throws(MalformedBytes) {
        guard code > 0 else { return nil }
        guard code <= Self.allCases.count else { throw MalformedBytes() }
        self = Self.allCases[Int(code) - 1]
    }

    var code: UInt8 { UInt8(Self.allCases.prefix { $0 != self }.count + 1) }
}

/// The last two let a fingerprint stand in for the PIN.
package enum PINPolicy: String, CaseIterable, Sendable, Policy {
    case never, once, always, matchOnce, matchAlways
}

/// A cached touch counts for 15 s.
package enum TouchPolicy: String, CaseIterable, Sendable, Policy {
    case never, always, cached
}

extension TouchPolicy? {
    var touch: CardCommand.Touch {
        switch self {
        case .never: .never
        case .always: .certain
        case .cached, nil: .possible
        }
    }
}

extension RawPublicKey.Algorithm {
    /// The algorithm identifiers of SP 800-78-4, table 6-2, and Yubico's for the rest.
    private static let pivCodes: [UInt8: Self] = [
        0x06: .rsa(bits: 1024), 0x07: .rsa(bits: 2048), 0x05: .rsa(bits: 3072), 0x16: .rsa(bits: 4096),
        0x11: .p256, 0x14: .p384, 0xE0: .ed25519, 0xE1: .x25519,
    ]

    init?(pivCode: UInt8) {
        guard let algorithm = Self.pivCodes[pivCode] else { return nil }
        self = algorithm
    }

    var pivCode: UInt8 {
        get throws(CardError) {
            guard let code = Self.pivCodes.first(where: { $0.value == self })?.key else {
                throw CardError(.unavailable, "PIV has no number for \(self).")
            }
            return code
        }
    }
}
