import Bytes
import JSON
import Posix
import Store

/// The folder of `--cards`, with each virtual card in `NAME.json`. Workers may share one.
package struct CardFolder: Sendable {
    let path: Path
    let store: RecordStore<CardImage>
    let chips: @Sendable () -> [any PersistentChip.Type]
    /// So that the folder is listed only once.
    private let lastNumber = Monitor<Int?>(nil)

    /// `chips` are those that it can bring back.
    package init(at path: Path, chips: @escaping @Sendable () -> [any PersistentChip.Type]) {
        self.path = path
        self.chips = chips
        store = RecordStore(at: path)
    }

    /// Nil if there is none of this name.
    package func card(named name: String) throws -> VirtualCard? {
        guard name.isRecordName, let image = try store.value(named: name) else { return nil }
        return try VirtualCard(CardFile(name, in: self, holding: image))
    }

    /// The card of this name. If there is none yet, `make` makes it.
    package func card(named name: String, orElse make: () throws -> VirtualCard) throws -> VirtualCard {
        while true {
            if let card = try card(named: name) { return card }
            _ = try add(make(), as: name)
        }
    }

    /// Stores the card under the first free name, and returns that.
    package func add(_ card: VirtualCard) throws -> String {
        try lastNumber.withLock { last in
            var number = try last ?? store.names().count
            repeat { number += 1 } while try !add(card, as: "card-\(number)")
            last = number
            return "card-\(number)"
        }
    }

    /// Returns false if the name is taken, be it by a file that cannot be read.
    private func add(_ card: VirtualCard, as name: String) throws -> Bool {
        guard let image = card.image else { throw StoreError.inaccessible("This kind of card cannot be stored.") }
        guard !fileExists(path / "\(name).json") else { return false }
        var isFree = false
        try store.update(name) { stored in
            isFree = stored == nil
            stored = stored ?? image
        }
        return isFree
    }
}

/// All that a card remembers without power.
struct CardImage: Storable {
    /// A passport has up to 21 files of 1 MiB, in hex.
    static let format = StoredFormat("cardpipe-virtual-card", version: 1, sizeLimit: 48 << 20)

    let kind: String
    let uid: [UInt8]
    let memory: JSON

    init(_ chip: any PersistentChip, uid: [UInt8]) {
        kind = type(of: chip).kind
        self.uid = uid
        memory = .object(chip.memory)
    }

    /// The name is no part of it, so a file may be copied or renamed.
    init?(content: JSON, name: String) {
        guard let kind = content["kind"]?.string, let uid = try? content.bytes("uid", count: 4...10),
            let memory = content["memory"]
        else { return nil }
        self.kind = kind
        self.uid = uid
        self.memory = memory
    }

    func content(name: String) -> JSONObject { ["kind": .string(kind), "uid": JSON(bytes: uid), "memory": memory] }
}
