import Desk
import JSON
import JSONRPC
import Posix
import SmartCard

/// `key.list`. It asks the home and each card at once, and one that fails does not hide the others.
struct KeyListing {
    let readers: Readers
    let holders: [(name: String, holder: any KeyHolder)]

    var method: Method {
        let skipped = Shape<Void>.object(
            .optional("key", .text(example: ""), "If it is known.") { nil },
            .optional("reader", .readerName, "If it is on a card.") { nil },
            Field("why", .text(example: "")) { "" }
        ).titled("SkippedKey")
        let entries = Shape<NamedKey>.namedKey.list
        let result = Shape<[Findings]>.object(
            Field("keys", .json(entries.schema, example: entries.example)) { .array($0.flatMap(\.keys)) },
            .optional("skipped", .json(skipped.list.schema, example: []), "What could not be read.", inExample: false) {
                $0.allSatisfy(\.skipped.isEmpty) ? nil : .array($0.flatMap(\.skipped))
            })
        let declaration = Declaration(
            "key.list",
            "Lists the vault's keys, and those of the cards that are there. It waits for no card, and sends no PIN.",
            returns: result, errors: [.cancelled, .busy])
        return Method(declaration, .deferred { _, call in try list(for: call, encode: result.encode) })
    }

    private func list(for call: Call, encode: @escaping @Sendable ([Findings]) -> JSON) throws {
        var failures: [Findings] = []
        var places: [String?] = [nil]
        do { places += try readers.withCards() } catch {
            // A machine without pcscd, or without the default reader, has no card to miss.
            let isAbsence = [.noService, .noReader].contains(error.kind)
            if !isAbsence { failures = [Findings(.failure(error), reader: nil)] }
        }
        let gathered = Monitor([Findings?](repeating: nil, count: places.count))
        let parts = try places.enumerated().map { [failures] index, reader in
            try Call.local { outcome in
                let all = gathered.withLock { all in
                    all[index] = Findings(outcome, reader: reader)
                    return all
                }
                if !all.contains(where: { $0 == nil }) {
                    call.settle(.success(encode(all.compactMap { $0 } + failures)))
                }
            }
        }
        call.onCancel { error in
            call.settle(.failure(error))
            for part in parts { part.cancel(with: error) }
        }
        for (reader, part) in zip(places, parts) {
            let phase: Phase =
                reader == nil
                ? .finish(on: .quick) { _ in .done(try survey(nil)) } : .tap { .done(try survey($0)) }
            readers.desk.run(phase, on: reader, for: part)
        }
    }

    /// The keys of the home or of one card, as an array of entries and of reasons to skip.
    private func survey(_ card: Tap?) throws -> JSON {
        func reason(_ error: any Error, key: String? = nil) -> JSON {
            ["key": key.map(JSON.string), "why": .string(RPCError(mapping: error).message)]
        }
        var found: [JSON] = []
        for (prefix, holder) in holders {
            do {
                found += try holder.keys(on: card).map { id, facts in
                    let name = "\(prefix):\(id)"
                    do { return Shape.namedKey.encode(NamedKey(name: name, facts: try facts.get())) } catch {
                        return reason(error, key: name)
                    }
                }
            } catch is WrongCard {
                continue
            } catch  where !error.interruptsOperation {
                found.append(reason(error))
            }
        }
        return .array(found)
    }
}

/// What one place has answered.
private struct Findings: Sendable {
    let keys: [JSON]
    let skipped: [JSON]

    init(_ outcome: Outcome, reader: String?) {
        let found: [JSON] =
            switch outcome {
            case .success(let found): found.array ?? []
            case .failure(let error): [["why": .string(error.message)]]
            }
        keys = found.filter { $0["why"] == nil }
        skipped = found.filter { $0["why"] != nil }.map {
            ["key": $0["key"], "reader": reader.map(JSON.string), "why": $0["why"]]
        }
    }
}
