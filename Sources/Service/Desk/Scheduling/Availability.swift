import Posix
import SmartCard

/// What the jobs of one queue can expect at this moment.
enum Outlook: Equatable {
    /// A card that is not the one wanted.
    struct Stranger: Equatable {
        let reader: String
        let insertion: Int
    }

    /// At most the worker's own work stands in the way.
    case served
    /// Perhaps a reader has a card that does not answer.
    case noCard(muteReader: String?)
    case wrongCard(Stranger, hasEmptyReader: Bool)
    /// Another program has the card, and perhaps there is another reader to tap one on.
    case busy(hasEmptyReader: Bool)

    var needsPerson: Bool {
        switch self {
        case .noCard, .wrongCard: true
        case .served, .busy: false
        }
    }
}

/// What the readers have for the first job of a queue.
struct Offer {
    /// The lanes whose card may be the job's and can be tried now, the card presented last first.
    private(set) var usable: [Lane] = []
    /// Since when another program has kept a card that may be the job's.
    private(set) var busySince: Instant?
    /// Why such a card cannot be opened, where waiting would not help.
    private(set) var failure: ReaderError?
    private(set) var hasEmptyReader = false
    private var latestStranger: Outlook.Stranger?
    private var muteReader: String?

    init(to job: Job, of queue: JobQueue, from lanes: [Lane], now: Instant) {
        var candidates: [Lane] = []
        for lane in lanes where lane.isAttached && lane.answers(to: queue.reader) {
            guard let insertion = lane.card?.insertion else {
                hasEmptyReader = true
                continue
            }
            if !queue.foreign.contains(insertion), !job.wait.rejected.contains(insertion) {
                candidates.append(lane)
            } else if insertion > latestStranger?.insertion ?? .min {
                latestStranger = .init(reader: lane.name, insertion: insertion)
            }
        }
        // A raw command that is meant for the card in the user's hand could wipe a security key that is plugged in.
        if job.isRaw, hasEmptyReader, !job.wait.isForItsOwnCard {
            candidates.removeAll { $0.card?.mayBeFixed == true && $0.card?.isMute == false && $0.grip.level == .none }
        }
        if candidates.count > 1 { candidates.sort { $0.precedence > $1.precedence } }
        for lane in candidates {
            consider(lane, now)
            // A job that takes any card cannot tell its own, so it waits for the one that is meant.
            if job.application == nil, lane.obstacle != .mute { break }
            if lane.grip.level != .none, !usable.isEmpty { break }
        }
    }

    private mutating func consider(_ lane: Lane, _ now: Instant) {
        let since = lane.busySince(now)
        if lane.obstacle == .mute || (since != nil && lane.card?.isMute == true) {
            muteReader = muteReader ?? lane.name
        } else if let since {
            busySince = min(since, busySince ?? since)
        } else if case .service(let error) = lane.obstacle {
            failure = failure ?? error
        } else if lane.obstacle == nil {
            usable.append(lane)
        }
    }

    var outlook: Outlook {
        if !usable.isEmpty { return .served }
        if busySince != nil { return .busy(hasEmptyReader: hasEmptyReader) }
        guard let latestStranger else { return .noCard(muteReader: muteReader) }
        return .wrongCard(latestStranger, hasEmptyReader: hasEmptyReader)
    }
}

extension Lane {
    /// Which card a request without a reader means: one that is held or has just had its PIN verified, then the one
    /// presented last, and a mute one only after all others.
    var precedence: (Int, Int, Int) {
        (grip.level == .none ? 0 : 1, card?.isMute == false ? 1 : 0, card?.insertion ?? 0)
    }
}
