import Posix
import SmartCard

/// What the jobs of one queue can expect at this moment.
enum Availability: Equatable {
    /// A card that is not the one wanted.
    struct OtherCard: Equatable {
        let reader: String
        let insertion: Int
    }

    /// A card is there. At most the worker's own earlier requests stand in the way.
    case served
    /// No card is there, except perhaps a mute one.
    case noCard(muteReader: String?)
    case wrongCard(OtherCard, hasEmptyReader: Bool)
    /// Another program has the card, and perhaps there is another reader to tap one on.
    case busy(reader: String, hasEmptyReader: Bool)

    var needsPerson: Bool {
        switch self {
        case .noCard, .wrongCard: true
        case .served, .busy: false
        }
    }
}

/// What the readers have for the first job of a queue.
struct ReaderChoice {
    /// The reader threads whose card may be the job's and can be tried now, the card presented last first.
    private(set) var usable: [ReaderThread] = []
    /// Since when another program has kept a card that may be the job's.
    private(set) var busySince: Instant?
    /// Why such a card cannot be opened, where waiting would not help.
    private(set) var failure: ReaderError?
    private(set) var hasEmptyReader = false
    private var latestOtherCard: Availability.OtherCard?
    private var muteReader: String?
    private var busyReader: String?

    init(to job: Job, of queue: JobQueue, from readerThreads: [ReaderThread], now: Instant) {
        var candidates: [ReaderThread] = []
        for thread in readerThreads where thread.isAttached && thread.answers(to: queue.reader) {
            guard let insertion = thread.card?.insertion else {
                hasEmptyReader = true
                continue
            }
            if !queue.foreign.contains(insertion), !job.wait.rejected.contains(insertion) {
                candidates.append(thread)
            } else if insertion > latestOtherCard?.insertion ?? .min {
                latestOtherCard = .init(reader: thread.name, insertion: insertion)
            }
        }
        // A raw command that is meant for the card in the user's hand could wipe a security key that is plugged in.
        if job.isRaw, hasEmptyReader, !job.wait.isForItsOwnCard {
            candidates.removeAll { $0.card?.mayBeFixed == true && $0.card?.isMute == false && $0.hold.level == .none }
        }
        if candidates.count > 1 { candidates.sort { $0.precedence > $1.precedence } }
        for thread in candidates {
            consider(thread, now)
            // A job that takes any card would accept the wrong one, so only the first choice is considered for it.
            if job.application == nil, thread.obstacle != .mute { break }
            if thread.hold.level != .none, !usable.isEmpty { break }
        }
    }

    private mutating func consider(_ thread: ReaderThread, _ now: Instant) {
        let since = thread.busySince(now)
        if thread.obstacle == .mute || (since != nil && thread.card?.isMute == true) {
            muteReader = muteReader ?? thread.name
        } else if let since {
            busySince = min(since, busySince ?? since)
            busyReader = busyReader ?? thread.name
        } else if case .service(let error) = thread.obstacle {
            failure = failure ?? error
        } else if thread.obstacle == nil {
            usable.append(thread)
        }
    }

    var availability: Availability {
        if !usable.isEmpty { return .served }
        if let busyReader { return .busy(reader: busyReader, hasEmptyReader: hasEmptyReader) }
        guard let latestOtherCard else { return .noCard(muteReader: muteReader) }
        return .wrongCard(latestOtherCard, hasEmptyReader: hasEmptyReader)
    }
}

extension ReaderThread {
    /// Which card a request without a reader means: one that is held or has just had its PIN verified, then the one
    /// presented last, and a mute one only after all others.
    var precedence: (Int, Int, Int) {
        (hold.level == .none ? 0 : 1, card?.isMute == false ? 1 : 0, card?.insertion ?? 0)
    }
}
