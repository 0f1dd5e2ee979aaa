import Bytes
import JSON
import JSONRPC
import Simulator

extension VirtualKind {
    static var ton: VirtualKind {
        let stage = Param<TonFactory.Stage>("state", .anyCase, "TON: its state.", example: "new").defaulting(
            to: "active")
        let seed = Param("seed", .boolean, "TON: whether it has a seed. All but an installed one do by default.")
            .optional

        let tries = Param("pinTries", .integer(0...TonFactory.maxPINTries), "TON: how many PIN tries it has left.")
            .defaulting(to: JSON(TonFactory.maxPINTries)).namedOnly
        let sample = ActivationData.sample
        let note = "Of a TON card that is personalised."
        let issued: [Field<ActivationData?>] = [
            .optional("serialNumber", .text(example: sample.serialNumber), note) { $0?.serialNumber },
            .optional("authenticationPassword", .hex(bytes: 128, example: sample.password.hex), note) { $0?.password },
            .optional("commonSecret", .hex(bytes: 32, example: sample.commonSecret.hex), note) { $0?.commonSecret },
            .optional("initialVector", .hex(bytes: 16, example: sample.initialVector.hex), note) { $0?.initialVector },
        ]
        return VirtualKind(TonChip.self, params: infos(stage, seed, tries), issued: issued) { arguments in
            let stage = try stage.value(in: arguments)
            let issued = try ActivationData.random()
            let hasSeed = try seed.value(in: arguments) ?? (stage != .installed)
            let card = try TonFactory.card(
                stage, activationData: issued, hasSeed: hasSeed, pinTries: tries.value(in: arguments))
            return (card, stage == .installed ? nil : issued)
        }
    }
}
