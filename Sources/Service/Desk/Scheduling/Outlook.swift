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
    case noCard
    case wrongCard(Stranger)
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
    /// The lanes whose card may be the job's, and can be tried now.
    private(set) var usable: [Lane] = []
    /// Since when another program has kept a card that may be the job's.
    private(set) var busySince: Instant?
    /// Why such a card cannot be opened, where waiting would not help.
    private(set) var failure: ReaderError?
    private var latestStranger: Outlook.Stranger?
    private var hasEmptyReader = false

    init(to job: Job, of queue: JobQueue, from lanes: [Lane], now: Instant) {
        for lane in lanes where lane.isAttached && lane.answers(to: queue.reader) {
            guard let insertion = lane.card?.insertion else {
                hasEmptyReader = true
                continue
            }
            if queue.foreign.contains(insertion) || job.wait.rejected.contains(insertion) {
                if insertion > latestStranger?.insertion ?? .min {
                    latestStranger = .init(reader: lane.name, insertion: insertion)
                }
            } else if let since = lane.busySince(now) {
                busySince = min(since, busySince ?? since)
            } else if let error = lane.obstacle?.error {
                if error != .cardRemoved { failure = failure ?? error }
            } else {
                usable.append(lane)
            }
        }
    }

    var outlook: Outlook {
        if !usable.isEmpty { return .served }
        if busySince != nil { return .busy(hasEmptyReader: hasEmptyReader) }
        return latestStranger.map(Outlook.wrongCard) ?? .noCard
    }
}
