import JSONRPC
import Posix

/// What the jobs of one queue can expect at this moment.
enum Outlook: Equatable {
    /// A card is there, and at most the worker's own work stands in the way.
    case served
    case noCard
    case wrongCard(reader: String, insertion: Int)
    /// Another program has the card, and perhaps there is another reader to tap one on.
    case busy(hasEmptyReader: Bool)

    var needsPerson: Bool {
        switch self {
        case .noCard, .wrongCard: true
        case .served, .busy: false
        }
    }
}

/// The jobs that want the same application on the same reader, in order. They wait, and are served, alike.
final class JobQueue {
    let reader: String?
    let application: String?
    /// Insertions whose card lacks the application.
    var foreign: Set<Int> = []

    private var jobs: [Int: Job] = [:]
    /// Sequence numbers in order. Those of settled jobs are dropped on reaching the front, or when they abound.
    private var order: ArraySlice<Int> = []
    private var outlook = Outlook.served
    /// Jobs whose clock and prompt do not reflect the outlook yet.
    private var uninformed: [Job] = []
    /// No job's deadline is earlier.
    private(set) var earliestDeadline: Instant?

    init(reader: String?, application: String?) {
        self.reader = reader
        self.application = application
    }

    var first: Job? {
        while let sequence = order.first {
            if let job = jobs[sequence], !job.isSettled { return job }
            jobs[order.removeFirst()] = nil
        }
        return nil
    }

    private var waiting: [Job] { order.compactMap { jobs[$0] }.filter { !$0.isSettled && !$0.isRunning } }

    func append(_ job: Job) {
        jobs[job.sequence] = job
        order.append(job.sequence)
        uninformed.append(job)
    }

    /// Takes back a job whose tap has ended without an answer.
    func requeue(_ job: Job) { uninformed.append(job) }

    /// Frees a settled job that is not at the front.
    func forget(_ job: Job) {
        jobs[job.sequence] = nil
        if order.count > 2 * jobs.count + 64 { order = order.filter { jobs[$0] != nil }[...] }
    }

    func failWaiting(with error: RPCError) {
        for job in waiting { fail(job, with: error) }
        uninformed = []
    }

    /// Runs or stops the jobs' clocks, prompts for taps, and ends the waits that have run out.
    func follow(_ outlook: Outlook, since start: Instant, now: Instant) {
        let isDue = earliestDeadline.map { $0 <= now } ?? false
        if outlook != self.outlook || isDue {
            uninformed = waiting
            earliestDeadline = nil
        }
        self.outlook = outlook
        for job in uninformed where !job.isSettled && !job.isRunning {
            if outlook == .served { job.stopClock(at: now) } else { job.runClock(since: start) }
            guard let deadline = job.deadline else { continue }
            guard deadline > now else {
                fail(job, with: job.expiry(in: outlook))
                continue
            }
            earliestDeadline = min(deadline, earliestDeadline ?? deadline)
            switch outlook {
            case .noCard, .busy(hasEmptyReader: true): job.prompt()
            case .wrongCard(let reader, let insertion): job.prompt(wrongCard: (reader, insertion))
            case .served, .busy: break
            }
        }
        uninformed = []
    }

    private func fail(_ job: Job, with error: RPCError) {
        job.settle(.failure(error))
        forget(job)
    }
}
