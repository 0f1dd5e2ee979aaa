import Bytes
import Desk
import JSON
import JSONRPC
import NFCTag
import Simulator
import SmartCard

/// NFC tags, and the NDEF messages that they hold.
struct TagApplication: Application {
    static let name = "tag"
    static let otherNamespaces = ["ndef"]
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { try TagSession.isPresent(on: $0) }

    static let ownsStorageTags = true
    static var scanners: [(name: String, value: any CardScanner)] {
        TagScanner.Depth.allCases.map { ($0.rawValue, TagScanner(depth: $0)) }
    }
    static func describeCard(with applications: [String]) -> String { "NFC tag" }
    static var notifications: [JSON] { [TagScanner.scanned.description] }

    static var samples: [SampleCard] {
        let sample = SampleCard("tag", like: ["kind": "tag"], atr: TagModel.ntag215.atr) {
            try VirtualTag.card(.ntag215, serial: Hex.literal("A224B2C35E80"))
        }
        return [sample]
    }

    static var virtualKind: VirtualKind? {
        let model = Param<TagModel>("chip", .anyCase, "Tag: its chip.").defaulting(to: "NTAG215").namedOnly
        let dump = Param(
            "memory", .hex(bytes: 0...65_536),
            "Tag: its memory from block 0 on, or a Type 4 tag's NDEF file. The rest is as the factory leaves it."
        ).defaulting(to: "").namedOnly
        let container = Param("cc", .hex(bytes: 15...255), "Tag: a Type 4 tag's capability container.").optional
            .namedOnly
        return VirtualKind(VirtualTag.self, params: infos(model, dump, container), issued: []) { arguments in
            do {
                let card = try VirtualTag.card(
                    model.value(in: arguments), dump: dump.value(in: arguments),
                    container: container.value(in: arguments))
                return (card, ())
            } catch let misfit as VirtualTag.Misfit {
                throw RPCError.invalidParam(misfit.param, misfit.problem)
            }
        }
    }

    init(_ environment: Environment) {}

    var operations: [Operation] { TagMethods.operations + NDEFMethods.operations }
}

extension Tap {
    var tagSession: TagSession { connection.session { TagSession(on: connection) } }

    func openTag(uid: [UInt8]? = nil, secrets: TagSecrets = TagSecrets()) throws -> any Tag {
        try tagSession.open(
            uid: uid, secrets: secrets, frames: RawFrames(reader: reader, isVirtual: card.isOnVirtualReader))
    }
}
