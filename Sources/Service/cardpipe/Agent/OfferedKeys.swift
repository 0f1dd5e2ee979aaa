import JSON
import JSONRPC
import OpenSSH
import Posix
import Store
import Worker

/// The keys that the agent offers: those that are within reach, and those of cards that it has seen before.
final class OfferedKeys: Sendable {
    private static let defaultCardKeys = ["piv:9a", "openpgp:authenticate"]
    /// A key may be busy with another client's PIN or touch. After this long, what was known before is listed.
    private static let timeout = Duration.seconds(2)

    /// Empty for the default ones.
    private let names: [String]
    private let host: LocalHost
    private let store: RecordStore<OfferedKey>
    private let known = Monitor<[OfferedKey]>([])

    /// Throws for a name that no key can have, and for a vault key that does not exist.
    init(named names: [String], of host: LocalHost, rememberedIn home: Home) throws {
        self.names = names
        self.host = host
        store = RecordStore("ssh-agent", in: home)
        for file in try store.names() {
            do {
                if let key = try store.value(named: file), isWanted(key) { known.withLock { $0.append(key) } }
            } catch {
                Log.write(RPCError(mapping: error).message)
            }
        }
        for name in names {
            let error = update(name, timeout: 0, by: .now + Self.timeout)
            let kind = error?["data"]?["kind"]
            guard kind == "invalidParams" || (kind == "notFound" && name.hasPrefix("vault:")) else { continue }
            throw UsageError(error?["message"]?.string ?? "")
        }
    }

    /// Waits, in the background, for the cards of the named keys that have never been seen.
    func learnMissingKeys() {
        for name in names where !known.read({ $0.contains { $0.name == name } }) {
            tellUser("Tap the card of \(name) once, so that its public key can be offered.")
            spawnThread {
                guard let error = self.update(name, timeout: Int(Int32.max), by: nil) else { return }
                Log.write("\(name) is not offered yet. \(error["message"]?.string ?? "")")
            }
        }
    }

    /// It waits for no tap.
    func refreshed() -> [OfferedKey] {
        let deadline = Instant.now + Self.timeout
        for name in names { update(name, timeout: 0, by: deadline) }
        if names.isEmpty, let result = host.call("key.list", while: { .now < deadline })["result"] {
            let found = (result["keys"]?.array ?? []).compactMap(OfferedKey.init(entry:)).filter(isWanted)
            for skipped in result["skipped"]?.array ?? [] { Log.write(skipped["why"]?.string ?? "") }
            known.withLock { $0.removeAll { !$0.isOnCard && !found.contains($0) } }
            found.forEach(add)
        }
        var listed: Set<SSHKey> = []
        return known.read { $0 }.filter { listed.insert($0.sshKey).inserted }
    }

    /// A client need not list the keys before it asks for a signature.
    func key(withBlob blob: [UInt8]) -> OfferedKey? {
        func holders() -> [OfferedKey] { known.read { $0.filter { $0.sshKey.blob == blob } } }
        if holders().isEmpty { _ = refreshed() }
        // A backup card has the same key. The one that is there is meant, or else the one that was learnt last.
        let all = holders()
        return (all.count > 1 ? all.first(where: isWithinReach) : nil) ?? all.last
    }

    private func isWithinReach(_ key: OfferedKey) -> Bool {
        let deadline = Instant.now + Self.timeout
        let params = key.params.merging(["timeoutMs": 0])
        return host.call("key.getPublicKey", .object(params), while: { .now < deadline })["result"] != nil
    }

    private func isWanted(_ key: OfferedKey) -> Bool {
        names.isEmpty ? !key.isOnCard || Self.defaultCardKeys.contains(key.name) : names.contains(key.name)
    }

    /// Returns the worker's error, if there is one.
    @discardableResult
    private func update(_ name: String, timeout: Int, by deadline: Instant?) -> JSON? {
        let answer = host.call(
            "key.getPublicKey", ["key": .string(name), "timeoutMs": JSON(timeout)],
            while: deadline.map { deadline in { .now < deadline } })
        if let key = answer["result"].flatMap(OfferedKey.init(entry:)) { add(key) }
        if answer["error"]?["data"]?["kind"] == "notFound" {
            known.withLock { $0.removeAll { $0.name == name && !$0.isOnCard } }
        }
        return answer["error"]
    }

    private func add(_ key: OfferedKey) {
        let isNew = known.withLock { known in
            guard !known.contains(key) else { return false }
            known = known.filter { $0.params != key.params } + [key]
            return true
        }
        guard isNew, key.isOnCard, key.fileName.isRecordName else { return }
        do { try store.update(key.fileName) { $0 = key } } catch {
            Log.write("\(key.name) will not be remembered. \(RPCError(mapping: error).message)")
        }
    }
}
