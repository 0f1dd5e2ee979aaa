import Desk
import JSON
import JSONRPC
import SmartCard

/// What kind of card is on a reader: the result of `card.identify`, and the news of `card.identified`.
package struct CardIdentity: Sendable {
    /// Identifies each card that comes.
    struct Scanner: CardScanner {
        let applications: [any Application.Type]
        var readsContactCards: Bool { true }

        func scan(_ tap: Tap, news: (@escaping @Sendable (RPCError?) -> Notification) -> Void) throws {
            let notification = CardIdentity.notification(for: applications)
            news { [unknown = CardIdentity(on: tap)] in notification((unknown, $0)) }
            let identity = try CardIdentity(on: tap, probing: applications)
            news { notification((identity, $0)) }
        }
    }

    private let reader: String
    private let card: Reader.Card
    private var kind = "unknown"
    private var applications: [String] = []
    private var uid: [UInt8]?

    private init(on tap: Tap) {
        reader = tap.reader
        card = tap.card
    }

    /// It sends harmless commands only.
    init(on tap: Tap, probing candidates: [any Application.Type]) throws {
        self.init(on: tap)
        let connection = tap.connection
        connection.forgetSelections()
        uid = try connection.readUID()
        var owner = connection.atr.isStorageTag ? candidates.first { $0.ownsStorageTags } : nil
        for candidate in candidates where try !connection.atr.isStorageTag && candidate.probe?(connection) == true {
            applications.append(candidate.name)
            owner = owner ?? candidate
            // One that has its card to itself spares the other probes.
            if candidate.sharedKind == nil { break }
        }
        if let owner { kind = owner.sharedKind ?? owner.name }
    }

    static func fields<Owner>(for applications: [any Application.Type], of get: @escaping @Sendable (Owner) -> Self)
        -> [Field<Owner>]
    {
        let candidates = applications.filter { $0.probe != nil }
        let kinds = candidates.map { $0.sharedKind ?? $0.name } + ["unknown"]
        return [
            Field("reader", .readerName) { get($0).reader },
            Field("atr", .atr) { get($0).card.atr },
            Field("kind", .oneOf(kinds.reduce(into: []) { if !$0.contains($1) { $0.append($1) } })) { get($0).kind },
            Field("applications", Shape.oneOf(candidates.map { $0.name }).list, "Those that answer.") {
                get($0).applications
            },
            .optional("uid", .hex(example: "04A224B2C35E80"), "A contactless card's UID, which may be random.") {
                get($0).uid
            },
            .simulated { get($0).card },
        ]
    }

    package static func notification(for applications: [any Application.Type]) -> NotificationType<(Self, RPCError?)> {
        NotificationType(
            "card.identified", #"A card has come. Sent to those who subscribe with read: "identify"."#,
            fields: fields(for: applications) { $0.0 } + [
                .optional("error", .scanFailure, "Why its kind is unknown.", inExample: false) { $0.1 }
            ])
    }
}

extension Shape<RPCError> {
    static var scanFailure: Self {
        .object(
            Field("kind", .text(example: "corrupt"), nil, \.kind.name),
            Field("message", .text(example: ""), nil, \.message))
    }
}
