import JSON
import JSONRPC
import OpenSSH
import Posix
import Store
import Worker

/// The keys that the agent offers: those that are within reach, and those of cards that it has seen before.
final class OfferedKeys: Sendable {
    private static let defaultCardKeys = ["piv:9a", "openpgp:authenticate"]
    /// A card may be slow, or busy with another client's PIN or touch. After this long, what was known of it is listed.
    private static let lookupTimeout = Duration.seconds(1)

    /// Empty for the default ones.
    private let names: [String]
    private let host: LocalHost
    private let store: RecordStore<OfferedKey>
    private let known = Monitor<[OfferedKey]>([])
    /// The requests that cards have not answered yet, by their params. A later listing takes their answers.
    private let lookups = Monitor<[String: (id: JSON, deadline: Instant)]>([:])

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
            let deadline = Instant.now + Self.lookupTimeout
            let error = learn(
                from: host.call("key.getPublicKey", ["key": .string(name), "timeoutMs": 0], while: { .now < deadline }))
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
                let answer = self.host.call(
                    "key.getPublicKey", ["key": .string(name), "timeoutMs": JSON(Int(Int32.max))])
                guard let error = self.learn(from: answer) else { return }
                Log.write("\(name) is not offered yet. \(error["message"]?.string ?? "")")
            }
        }
    }

    /// It waits for no tap.
    func refreshed() -> [OfferedKey] {
        refreshVaultKeys()
        refreshCardKeys()
        var listed: Set<SSHKey> = []
        return known.read { $0 }.filter { listed.insert($0.sshKey).inserted }
    }

    func knows(_ blob: [UInt8]) -> Bool { known.read { $0.contains { $0.sshKey.blob == blob } } }

    /// A client need not list the keys before it asks for a signature.
    func key(withBlob blob: [UInt8]) -> OfferedKey? {
        if !knows(blob) { _ = refreshed() }
        // A backup card has the same key. The one that is there is meant, or else the one that was learnt last.
        let all = known.read { $0.filter { $0.sshKey.blob == blob } }
        return (all.count > 1 ? all.first(where: isWithinReach) : nil) ?? all.last
    }

    private func isWithinReach(_ key: OfferedKey) -> Bool {
        let deadline = Instant.now + Self.lookupTimeout
        let params = key.params.merging(["timeoutMs": 0])
        return host.call("key.getPublicKey", .object(params), while: { .now < deadline })["result"] != nil
    }

    private func isWanted(_ key: OfferedKey) -> Bool {
        names.isEmpty ? !key.isOnCard || Self.defaultCardKeys.contains(key.name) : names.contains(key.name)
    }

    private func refreshVaultKeys() {
        guard let result = host.call("key.list", ["cards": false])["result"] else { return }
        let found = (result["keys"]?.array ?? []).compactMap(OfferedKey.init(entry:)).filter(isWanted)
        for skipped in result["skipped"]?.array ?? [] { Log.write(skipped["why"]?.string ?? "") }
        known.withLock { $0.removeAll { !$0.isOnCard && !found.contains($0) } }
        found.forEach(add)
    }

    /// Asks all cards at once, so that a slow one hides no other.
    private func refreshCardKeys() {
        let wanted = names.isEmpty ? Self.defaultCardKeys : names.filter { !$0.hasPrefix("vault:") }
        guard !wanted.isEmpty else { return }
        collectAnswers(waits: false)
        for reader in host.readersWithCards {
            for name in wanted {
                let params: JSON = ["key": .string(name), "reader": .string(reader), "timeoutMs": 0]
                lookups.withLock { lookups in
                    guard lookups[params.text] == nil else { return }
                    lookups[params.text] = (host.send("key.getPublicKey", params), .now + Self.lookupTimeout)
                }
            }
        }
        collectAnswers(waits: true)
    }

    private func collectAnswers(waits: Bool) {
        for (params, lookup) in lookups.read({ $0.sorted { $0.value.deadline < $1.value.deadline } }) {
            func isOpen() -> Bool { lookups.read { $0[params]?.id == lookup.id } }
            // Another client's listing may take the answer, so each wait is short.
            while isOpen() {
                let end = waits ? min(lookup.deadline, .now + .milliseconds(5)) : .now
                if let message = host.nextMessage(about: lookup.id, by: end) {
                    guard message["method"] == nil else { continue }
                    learn(from: message)
                    lookups.withLock { $0[params] = nil }
                } else if !waits || lookup.deadline <= .now {
                    break
                }
            }
        }
    }

    /// Returns the worker's error, if that is what the answer has.
    @discardableResult
    private func learn(from answer: JSON) -> JSON? {
        if let key = answer["result"].flatMap(OfferedKey.init(entry:)) { add(key) }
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
