import JSON
import JSONRPC
import KeyModels
import Simulator
import SmartCard

/// What PIV, OpenPGP and OATH share: the card that they are on.
enum SecurityKey {
    static let errors: [ErrorKind] = [.cardError, .wrongCard, .wrongState, .badResponse, .unavailable, .corrupt]
    static let sampleSerialNumber = String(SecurityKeyFactory.sampleSerialNumber)

    static var sample: SampleCard {
        SampleCard("security-key", like: ["kind": .string(SecurityKeyChip.kind)]) { try SecurityKeyFactory.sample() }
    }

    static var virtualKind: VirtualKind {
        let model = Param("model", .choice(SecurityKeyFactory.models), "Security key: which one it acts as.")
            .defaulting(to: "yubikey-5").namedOnly
        let firmware = Param("firmware", .version, "Security key: a YubiKey's version, in place of its model's own.")
            .defaulting(to: "5.4.3").namedOnly
        let isEmpty = Param("empty", .boolean, "Security key: no keys and no account.").defaulting(to: false).namedOnly
        let touch = Param<KeyUnit.Touch>(
            "touch", .anyCase,
            "Security key: what the hand does when it blinks. With manual it waits 15 s for sim.touch."
        ).defaulting(to: "given").namedOnly
        let issued: [Field<(serialNumber: Int, root: String)>] = [
            .optional("serialNumber", .text(example: sampleSerialNumber), "Of a TON card or a security key.") {
                String($0.serialNumber)
            },
            .optional("attestationRoot", .text(example: ""), "Security key: what its attestations lead to, in PEM.") {
                $0.root
            },
        ]
        return VirtualKind(SecurityKeyChip.self, params: infos(model, firmware, isEmpty, touch), issued: issued) {
            arguments in
            var chosen = try model.value(in: arguments)
            if arguments.values["firmware"] != nil {
                guard chosen.maker == .yubico else {
                    throw RPCError.invalidParam("firmware", "Only a YubiKey's can be chosen.")
                }
                chosen = KeyModel(.yubico, firmware: try firmware.value(in: arguments))
            }
            let (card, serialNumber) = try SecurityKeyFactory.make(
                chosen, touch: touch.value(in: arguments),
                isEmpty: isEmpty.value(in: arguments))
            return (card, (serialNumber, try SecurityKeyFactory.attestationRoot.text))
        }
    }

    /// Whether `select` finds its application, in whatever state.
    static func answers(_ select: () throws -> Void) throws -> Bool {
        do { try select() } catch is WrongCard { return false } catch is CardError { return true }
        return true
    }
}

extension ValueType<[UInt8]> {
    fileprivate static var version: Self {
        ValueType<String>.text(bytes: 1...16).map { text throws(InvalidValue) in
            let parts = text.split(separator: ".", omittingEmptySubsequences: false).map { UInt8($0) }
            guard (2...3).contains(parts.count), !parts.contains(nil) else {
                throw InvalidValue("it is not like 5.7.4")
            }
            return Array((parts.compactMap { $0 } + [0]).prefix(3))
        }
    }
}

extension Shape<[UInt8]> {
    static var version: Self {
        Shape<String>.text(example: "5.4.3").from { $0.map(String.init).joined(separator: ".") }
    }
}
