import Posix
import Store

/// The file behind one virtual card. A card is in one reader at a time, so whoever talks to it holds a lock.
final class CardFile {
    private let name: String
    private let folder: CardFolder
    private var lock: FileLock?
    /// What the file held when it was last read or written. Nil if the chip has got ahead of it.
    private var known: CardImage?

    init(_ name: String, in folder: CardFolder, holding image: CardImage) {
        self.name = name
        self.folder = folder
        known = image
    }

    private var path: Path { folder.path / "\(name).json" }

    /// The chip as the file has it, without power.
    func body() throws -> VirtualCard.Body {
        guard let known, let type = folder.chips().first(where: { $0.kind == known.kind }),
            let chip = try? type.init(memory: known.memory)
        else {
            known = nil
            throw StoreError.unreadable("\(path) holds no card that this cardpipe knows. It was left as it is.")
        }
        return .made(chip, uid: known.uid)
    }

    /// Returns false while another worker has the card.
    func tryToLock() throws(StoreError) -> Bool {
        let lockPath = folder.path / ".\(name).lock"
        guard lock == nil else { return true }
        do { lock = try FileLock(lockPath) } catch { throw StoreError(to: "lock", lockPath, error) }
        return lock != nil
    }

    func unlock() { lock = nil }

    /// Whether another worker has changed the card since this one had it.
    func hasChanged() throws -> Bool {
        guard let image = try folder.store.value(named: name) else {
            throw StoreError.inaccessible("\(path) is gone.")
        }
        defer { known = image }
        return image != known
    }

    func save(_ image: CardImage) throws {
        guard lock != nil, image != known else { return }
        known = nil
        try folder.store.update(name) { $0 = image }
        known = image
    }
}
