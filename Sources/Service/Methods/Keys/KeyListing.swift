import Desk
import JSON
import JSONRPC
import Posix
import SmartCard

/// `key.list`. It asks the home and each card at once, and one that fails does not hide the others.
struct KeyListing {
    private struct Skipped: Sendable {
        var key: String?
        var reader: String?
        let why: String
    }

    /// What the home or one card has.
    private struct Findings: Sendable {
        var keys: [NamedKey] = []
        var skipped: [Skipped] = []
    }

    let readers: Readers
    let holders: [(name: String, holder: any KeyHolder)]

    var method: Method {
        let skipped = Shape<Skipped>.object(
            .optional("key", .text(example: ""), "If it is known.", \.key),
            .optional("reader", .readerName, "If it is on a card.", \.reader),
            Field("why", .text(example: ""), nil, \.why)
        ).titled("SkippedKey")
        let result = Shape<[Findings]>.object(
            Field("keys", Shape.namedKey.list) { $0.flatMap(\.keys) },
            .optional("skipped", skipped.list, "What could not be read.", inExample: false) {
                $0.allSatisfy(\.skipped.isEmpty) ? nil : $0.flatMap(\.skipped)
            })
        let cards = Param("cards", .boolean, "False lists only the vault's keys, and touches no reader.")
            .defaulting(to: true).namedOnly
        let declaration = Declaration(
            "key.list",
            "Lists the vault's keys, and those of the cards that are there. It waits for no card, and sends no PIN.",
            params: infos(cards), returns: result, errors: [.cancelled, .busy])
        return Method(
            declaration,
            .deferred { try list(withCards: cards.value(in: $0), for: $1, encode: result.encode) })
    }

    private func list(withCards: Bool, for call: Call, encode: @escaping @Sendable ([Findings]) -> JSON) throws {
        var failures: [Findings] = []
        // Nil is the home.
        var places: [String?] = [nil]
        do { if withCards { places += try readers.withCards() } } catch {
            // A machine without pcscd, or without the default reader, has no card to miss.
            let isAbsence = [.noService, .noReader].contains(error.kind)
            if !isAbsence { failures = [Findings(skipped: [Skipped(why: error.message)])] }
        }
        let gathered = Monitor([Findings?](repeating: nil, count: places.count))
        let parts = try places.enumerated().map { [failures] index, reader in
            @Sendable func receive(_ outcome: Result<Findings, RPCError>) {
                let all = gathered.withLock { all in
                    switch outcome {
                    case .success(let findings): all[index] = findings
                    case .failure(let error):
                        all[index] = Findings(skipped: [Skipped(reader: reader, why: error.message)])
                    }
                    return all
                }
                if all.allSatisfy({ $0 != nil }) { call.settle(.success(encode(all.compactMap { $0 } + failures))) }
            }
            guard let reader else { return try readers.desk.runOnHost({ try findKeys(on: nil) }, then: receive) }
            return try readers.desk.run(onCardIn: reader, findKeys, then: receive)
        }
        call.onCancel { error in
            call.settle(.failure(error))
            for part in parts { part.cancel(with: error) }
        }
    }

    /// Without a card, those of the home.
    private func findKeys(on tap: Tap?) throws -> Findings {
        var findings = Findings()
        func skip(_ error: any Error, key: String? = nil) {
            findings.skipped.append(Skipped(key: key, reader: tap?.reader, why: RPCError(mapping: error).message))
        }
        for (prefix, holder) in holders {
            do {
                for (id, facts) in try holder.keys(on: tap) {
                    let name = "\(prefix):\(id)"
                    do { findings.keys.append(NamedKey(name: name, facts: try facts.get())) } catch {
                        skip(error, key: name)
                    }
                }
            } catch is WrongCard {
                continue
            } catch {
                if error.interruptsOperation { throw error }
                skip(error)
            }
        }
        return findings
    }
}
