import JSONRPC
import Posix
import SmartCard

/// The jobs that want the same application on the same reader, in order. They wait, and are served, alike.
///
/// A job keeps its place from its arrival to its answer, also while a host thread prepares or finishes it.
final class JobQueue {
    let reader: String?
    let application: ApplicationName?
    let isBackground: Bool
    let isRaw: Bool
    /// Insertions whose card lacks the application.
    var foreign: Set<Int> = []
    var jobs = JobList()

    private var availability = Availability.served
    /// The jobs whose clock and prompt have not been updated for the present availability.
    private var uninformed: [Job] = []
    /// No job's deadline is earlier.
    private(set) var earliestDeadline: Instant?

    init(for job: Job) {
        reader = job.reader
        application = job.application
        isBackground = job.isBackground
        isRaw = job.isRaw
    }

    func isFor(_ job: Job) -> Bool {
        reader == job.reader && application == job.application && isBackground == job.isBackground && isRaw == job.isRaw
    }

    private var waiting: [Job] { jobs.unsettled.filter(\.isReadyForCard) }

    /// Must be told of each job that has become ready for a card, for the first time or again.
    func inform(_ job: Job) { uninformed.append(job) }

    func failWaiting(with error: RPCError) {
        for job in waiting { fail(job, with: error) }
        uninformed = []
    }

    /// Runs or stops the jobs' clocks, prompts for taps, and ends the waits that have run out.
    func follow(_ availability: Availability, since start: Instant, now: Instant) {
        let isDue = earliestDeadline.map { $0 <= now } ?? false
        if availability != self.availability || isDue {
            uninformed = waiting
            earliestDeadline = nil
        }
        self.availability = availability
        guard !uninformed.isEmpty else { return }
        for job in uninformed where !job.isSettled && job.isReadyForCard {
            if availability == .served { job.clock.stop(at: now) } else { job.clock.run(since: start) }
            guard let deadline = job.clock.deadline else { continue }
            guard deadline > now else {
                fail(
                    job,
                    with: job.wait.expiry(in: availability, wanting: application, isUnnamedRaw: isRaw && reader == nil))
                continue
            }
            earliestDeadline = min(deadline, earliestDeadline ?? deadline)
            switch availability {
            case .noCard: job.prompt()
            case .busy(let reader, hasEmptyReader: true): job.prompt(busyReader: reader)
            case .wrongCard(let otherCard, let hasEmptyReader):
                // A security key that is plugged in is no wrong card to someone who has not tapped anything yet.
                let isBystander = hasEmptyReader && otherCard.insertion <= job.insertionsAtArrival
                job.prompt(wrongCard: isBystander ? nil : otherCard)
            case .served, .busy: break
            }
        }
        uninformed = []
    }

    private func fail(_ job: Job, with error: RPCError) {
        job.settle(.failure(error))
        jobs.remove(job)
    }
}
